"""Two-class point sets on which few labels make the linear system ill-conditioned."""

import numpy as np
from numpy.typing import NDArray

from .harness import Array

Classes = NDArray[np.int64]
SHAPES = ("spirals", "moons", "rings", "line", "sheet")


def generate_shape(name: str, row_count: int, seed: int = 0) -> tuple[Array, Classes]:
    random = np.random.default_rng(seed)
    classes = np.arange(row_count) % 2
    position = random.random(row_count)
    noise = random.normal(size=(row_count, 2))
    if name == "line":
        return position[:, None], (position > 0.5).astype(np.int64)
    if name == "sheet":
        angle = np.pi * (1.5 + 3 * position)
        points = np.c_[angle * np.cos(angle), 20 * random.random(row_count), angle * np.sin(angle)]
        return points, (position > 0.5).astype(np.int64)
    if name == "spirals":
        angle = 4 * np.pi * np.sqrt(0.02 + 0.98 * position)
        curve, spread = angle * np.exp(1j * (angle + np.pi * classes)), 0.35
    elif name == "moons":
        arc = np.exp(1j * np.pi * position)
        curve, spread = np.where(classes, 1 + 0.5j - arc, arc), 0.1
    else:
        curve, spread = (1 + classes) * np.exp(2j * np.pi * position), 0.12
    return np.c_[curve.real, curve.imag] + spread * noise, classes


def draw_labels(classes: Classes, count: int, seed: int = 0) -> Classes:
    """`count` labels, split evenly between the two classes, and -1 elsewhere."""
    random = np.random.default_rng(seed)
    labels = np.full(len(classes), -1)
    for value in (0, 1):
        labels[random.permutation(np.flatnonzero(classes == value))[: count // 2]] = value
    return labels
