"""Runs the benchmarks side by side with today's tools. docs/performance.md describes them and has the results."""

import argparse
import importlib
import shutil
from functools import partial
from pathlib import Path

from harness import CORES, ROOT, Bench, medians_of

NAMES = sorted({file.stem for file in Path(__file__).parent.glob("*.py")} - {"harness", "run"})


def run_once(name: str, bench: Bench) -> None:
    importlib.import_module(name).run(bench)
    shutil.rmtree(bench.folder / "scratch", ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--footage", type=Path, action="append", default=[], help="an MP4 file of real footage")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/bench", help="where the datasets are kept")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that the benchmarks work")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each; figures are medians, with their range")
    parser.add_argument("--rows", default="*", metavar="GLOB,...", help="the keys of the rows to measure")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")

    footage = [file.resolve() for file in arguments.footage]
    bench = Bench(arguments.folder.resolve(), footage, arguments.quick, arguments.rows.split(","))
    pictures = ", ".join(file.name for file in bench.footage) or "made up"
    print(f"Cores: {CORES}. Pictures: {pictures}.")
    for name in arguments.names or NAMES:
        print(f"\n## {name}", flush=True)
        medians_of(partial(run_once, name, bench), arguments.repeats)


if __name__ == "__main__":
    main()
