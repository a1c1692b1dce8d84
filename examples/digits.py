"""Label 20 of scikit-learn's 1,797 digits, predict the rest, and draw the result in digits.png."""

import graphband
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE

images, digits = load_digits(return_X_y=True)
graph = graphband.Graph(images)

# Looking the chosen rows up stands in for a person who labels them.
chosen = graph.select(20)
labels = np.full(len(images), -1)
labels[chosen] = digits[chosen]

predicted = graphband.GraphClassifier().fit(images, labels).transduction_
accuracy = np.mean((predicted == digits)[labels == -1])
print(f"{len(chosen)} labels predict {accuracy:.1%} of the other digits")

x, y = TSNE(random_state=0).fit_transform(images).T
plt.scatter(x, y, c=predicted, cmap="tab10", s=8)
plt.scatter(x[chosen], y[chosen], facecolors="none", edgecolors="black", label="labelled")
plt.legend()
plt.title(f"Predicted digits, {accuracy:.1%} right")
plt.savefig("digits.png", dpi=150)
