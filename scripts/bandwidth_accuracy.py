"""Measures the bandwidth on partial labels, wrong labels, rotations and curved surfaces.

python scripts/bandwidth_accuracy.py target/release/graphband [partial noise rotation surfaces]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROW_COUNT = 10**5
SEED_COUNT = 20


class Study:
    def __init__(self, binary: str, directory: Path) -> None:
        self.binary = binary
        self.paths = directory / "points.npy", directory / "labels.npy"

    def run(self, *arguments: object) -> dict[str, Any]:
        return json.loads(subprocess.check_output([self.binary, *map(str, arguments), "--json", "--quiet"]))

    def sample(self, *options: object) -> tuple[NDArray[Any], NDArray[Any]]:
        self.run("sample", "-n", ROW_COUNT, *options, "-o", self.paths[0], "--labels-out", self.paths[1])
        return np.load(self.paths[0]), np.load(self.paths[1]).ravel().astype(float)

    def measure(self, points: NDArray[Any], labels: NDArray[Any], *options: object) -> dict[str, Any]:
        """The results for the class 1. NaN marks a missing label."""
        np.save(self.paths[0], points)
        np.save(self.paths[1], labels.astype(float))
        report = self.run(
            "bandwidth", self.paths[0], "--labels", self.paths[1], "-m", 1, "--class", 1, *options
        )
        return report["classes"][0] | {"suspect_labels": report["suspect_labels"]}

    def check_partial(self, boundary: str, first_seed: int = 100) -> None:
        """The interval was calibrated on seeds below `first_seed`."""
        errors: dict[int, list[float]] = {200: [], 2000: []}
        widths = []
        covered_count = 0
        for seed in range(first_seed, first_seed + SEED_COUNT):
            points, labels = self.sample("--boundary", boundary, "--seed", seed)
            expected = self.measure(points, labels, "--no-label-share")["bandwidth"]
            for count in errors:
                partial = np.where(np.arange(ROW_COUNT) < count, labels, np.nan)
                result = self.measure(points, partial, "--no-label-share")
                errors[count].append(abs(result["bandwidth"] / expected - 1))
                if count == 200:
                    low, high = result["bandwidth_interval"]
                    widths.append((high - low) / expected)
                    covered_count += low <= expected <= high
        few, many = (np.median(values) for values in errors.values())
        print(f"{boundary}: median error {few:.1%} from 200 labels and {many:.1%} from 2,000; ", end="")
        print(
            f"covered {covered_count} of {SEED_COUNT}, median width {np.median(widths) / few:.1f}× the error"
        )

    def check_noise(self) -> None:
        for options in (("--boundary", "S1"), ("--boundary", "S3"), ("--model", "overlap")):
            points, labels = self.sample(*options)
            for rate in (0, 0.001, 0.01):
                is_flipped = np.random.default_rng(0).random(ROW_COUNT) < rate
                result = self.measure(points, np.where(is_flipped, 1 - labels, labels))
                values = f"{result['bandwidth']:.4f}, denoised {result['denoised_bandwidth']:.4f}"
                print(
                    f"{options[1]}, {is_flipped.sum()} flipped: {values}, {result['suspect_labels']} suspect"
                )

    def check_rotation(self) -> None:
        points, labels = self.sample()
        variants = {"plain": points, "two constant columns": np.c_[points, np.ones((ROW_COUNT, 2))]}
        for dimension in (10, 100):
            basis = np.linalg.qr(np.random.default_rng(0).normal(size=(dimension, 2)))[0]
            variants[f"rotated into {dimension}"] = points @ basis.T
        for name, variant in variants.items():
            result = self.measure(variant, labels)
            print(f"{name}: {result['bandwidth']:.5f}, label share {result['label_share']:.4f}")

    def check_surfaces(self) -> None:
        """Each surface has a uniform density, which is one over its area."""
        angle, height = np.random.default_rng(0).random((2, ROW_COUNT))
        circle = np.c_[np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)]
        z = 2 * height - 1
        # The arc length of the spiral r = t is close to t²/2.
        t = np.pi * np.sqrt(1.5**2 + (4.5**2 - 1.5**2) * angle)
        arc_length = np.trapezoid(np.hypot(1, np.sort(t)), np.sort(t))
        surfaces = {
            "sphere": (np.c_[np.sqrt(1 - z**2)[:, None] * circle, z], 4 * np.pi),
            "cylinder": (np.c_[circle, z], 4 * np.pi),
            "rolled sheet": (np.c_[t * np.cos(t), t * np.sin(t), 21 * height], 21 * arc_length),
        }
        for name, (points, area) in surfaces.items():
            print(f"{name}: {self.measure(points, height > 0.5)['bandwidth'] * area:.3f} times the density")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        study = Study(sys.argv[1], Path(directory))
        for name in sys.argv[2:] or ("partial", "noise", "rotation", "surfaces"):
            if name == "partial":
                study.check_partial("S1")
                study.check_partial("S3")
            else:
                getattr(study, f"check_{name}")()


if __name__ == "__main__":
    main()
