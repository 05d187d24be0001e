"""How long the command takes to load its libraries and answer."""

import statistics

from harness import Bench, print_target


def run(bench: Bench) -> None:
    seconds = statistics.median(bench.robospool("--version").wall for _ in range(3 if bench.quick else 30))
    print_target("Milliseconds for `robospool --version`", 1000 * seconds, at_most=50)
