"""The Python examples in the README, the docs and the docstrings run, and give the expected results."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import graphband.estimators
import graphband.graph
import graphband.sketch
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]

# Maps a substring of an example to assertions that run directly after it.
ASSERTIONS = {
    "graph.bandwidth(inside)": """
assert abs(estimate.value / 0.0965 - 1) < 0.1 and estimate.bracket[0] <= estimate.value <= estimate.bracket[1]
assert abs(graph.count(estimate.value).share - 0.607) < 0.06
assert abs(smooth.mean() - inside.mean()) < 1e-4 and smooth.std() < inside.std()
""",
    "cg(identity": """
assert abs(highest[0] / 0.153 - 1) < 0.1
assert status == 0 and np.allclose(denoised + 100 * (laplacian @ denoised), inside, atol=1e-3)
""",
    "load_digits(": "assert model.score(images[1500:], digits[1500:]) > 0.8",
    "from_dask(": """assert abs(distributed.classes()["east"].bandwidth.value / 0.0965 - 1) < 0.05""",
    "Read_Ncol": "assert matrix.shape == (2000, 2000) and 2 * network.ecount() == matrix.nnz",
}


def extract_blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_give_expected_results(page: Path, tmp_path: Path) -> None:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    # The Rust tests check the shell examples. Here they only create the inputs of the Python examples.
    lines = "".join(extract_blocks(page, "sh")).splitlines()
    commands = [line for line in lines if re.match("graphband (sample|graph) ", line)]
    subprocess.run(["bash", "-ec", "\n".join(commands)], cwd=tmp_path, env=environment, check=True)
    script = []
    for block in extract_blocks(page, "python"):
        if 'device="cuda"' not in block:
            script += [block, *(assertions for key, assertions in ASSERTIONS.items() if key in block)]
    (tmp_path / "example.py").write_text("\n".join(script), "utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("key", ASSERTIONS)
def test_assertions_match_an_example(key: str) -> None:
    assert any(key in block for page in PAGES for block in extract_blocks(page, "python"))


def test_docstring_examples_pass() -> None:
    for module in (graphband.graph, graphband.estimators, graphband.sketch):
        failed, attempted = doctest.testmod(module)
        assert attempted > 0 and failed == 0
