"""Times graphband against its public peers, side by side in one run.

    pip install -r scripts/requirements.txt
    python scripts/compare.py                       # every job, in about an hour
    python scripts/compare.py sparse complete       # some of them
    python scripts/compare.py classify --data DIR   # on the real tables in DIR too

It prints a Markdown table. A ratio above 1 means that graphband is faster.
"""

import argparse
import tempfile
from pathlib import Path

from jobs import engine, files, learning, neighbors, package, regress, solvers, spectra
from jobs.harness import Harness, Job, build

JOBS: dict[str, Job] = {
    "sparse": engine.time_sparse,
    "complete": engine.time_complete,
    "bandwidth": spectra.time_bandwidth,
    "filter": spectra.time_heat_filter,
    "predict": learning.time_million_points,
    "solve": solvers.time_solves,
    "shapes": solvers.check_shapes,
    "eigenpairs": solvers.time_eigenpairs,
    "tikhonov": solvers.time_everyday_filters,
    "classify": learning.time_real_tables,
    "select": learning.time_selection,
    "regress": regress.time_strips,
    "neighbors": neighbors.time_embeddings,
    "text": neighbors.time_text_features,
    "read": files.reading,
    "write": files.writing,
    "python": package.time_python,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--data", type=Path, help="a directory of NAME.csv.gz, each with a column `label`")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of this many runs counts")
    parser.add_argument("--built", type=Path, help="a directory of release binaries, to skip the build")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    binaries = options.built or build()
    print("| job | graphband | peer | its time | ratio | notes |\n|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        harness = Harness(binaries, Path(directory), options.data, options.repeats)
        for name in options.jobs or JOBS:
            for result in JOBS[name](harness):
                print(result, flush=True)


if __name__ == "__main__":
    main()
