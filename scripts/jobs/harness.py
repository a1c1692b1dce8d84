"""Running and timing graphband and its peers."""

import json
import math
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
T = TypeVar("T")


@dataclass
class Result:
    job: str
    seconds: float
    peer: str
    peer_seconds: float
    notes: str = ""

    def __str__(self) -> str:
        ratio = f"{self.peer_seconds / self.seconds:.1f}×" if math.isfinite(self.peer_seconds) else ""
        cells = [self.job, duration(self.seconds), self.peer, duration(self.peer_seconds), ratio, self.notes]
        return f"| {' | '.join(cells)} |"


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    report: dict[str, Any]


@dataclass
class Harness:
    binaries: Path
    directory: Path
    data: Path | None
    repeats: int

    def graphband(self, *arguments: object, repeats: int | None = None) -> Run:
        """The fastest run of a whole command, from the start of the process to its end."""
        runs = (self.run("graphband", *arguments, "--json") for _ in range(repeats or self.repeats))
        return min(runs, key=lambda run: run.seconds)

    def run(self, program: str, *arguments: object) -> Run:
        """One run of a program that prints JSON. GNU time gives its memory, without this process's."""
        peak = self.directory / "peak"
        command = ["time", "-f", "%M", "-o", peak, self.binaries / program, *arguments]
        start = time.perf_counter()
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Run(seconds, 1024 * int(peak.read_text()), json.loads(done.stdout))

    def time_fastest(self, work: Callable[[], T], repeats: int | None = None) -> tuple[float, T]:
        """The minimum seconds of some calls, and a result. A call of over ten seconds is not repeated."""
        min_seconds = math.inf
        for _ in range(repeats or self.repeats):
            start = time.perf_counter()
            result = work()
            min_seconds = min(min_seconds, time.perf_counter() - start)
            if min_seconds > 10:
                break
        return min_seconds, result

    def save(self, name: str, array: NDArray[Any]) -> Path:
        np.save(self.directory / name, array)
        return self.directory / f"{name}.npy"


Job = Callable[[Harness], Iterator[Result]]


def build() -> Path:
    root = Path(__file__).parents[2]
    subprocess.run(["cargo", "build", "--release", "--bins", "--examples"], cwd=root, check=True)
    return root / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "failed"
    return f"{1e3 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def mixture(n: int) -> Array:
    """The paper's two Gaussians."""
    random = np.random.default_rng(0)
    left, z = (random.random(n) < 0.4)[:, None], random.standard_normal((n, 2))
    return np.where(left, [-1, 0] + 0.5 * z, [1, 0] + 0.4 * z)


def inside_s3(points: Array) -> NDArray[np.int64]:
    """The paper's class S3."""
    return (points[:, 0] > points[:, 1] ** 2 - 1).astype(np.int64)
