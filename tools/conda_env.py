"""Makes a folder hold some packages of conda-forge. tools/conda-env.sh installs what this needs, and runs it."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler
import yaml


async def install(prefix: Path, specs: list[str], with_dependencies: bool) -> None:
    wanted = [rattler.MatchSpec(spec) for spec in specs]
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
    if not with_dependencies:
        records = [record for record in records if any(spec.matches(record) for spec in wanted)]
    await rattler.install(records, prefix.resolve(), show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="*", help="such as python=3.12")
    parser.add_argument("--file", type=Path, help="an environment.yml")
    parser.add_argument("--no-deps", action="store_true", help="install only the packages that are named")
    arguments = parser.parse_intermixed_args()
    listed = yaml.safe_load(arguments.file.read_text())["dependencies"] if arguments.file else []
    asyncio.run(install(arguments.prefix, [*arguments.specs, *listed], not arguments.no_deps))
    # rattler's threads may still call into the interpreter while it shuts down, and crash a run that has succeeded.
    os._exit(0)


if __name__ == "__main__":
    main()
