"""Writes into a repaired wheel what it carries: each library's licence, version and source.

Usage: add_notices.py WHEEL CACHE OUTPUT_FOLDER, where CACHE is the folder that environment.sh prepared.
"""

import email
import email.policy
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import yaml

MOST_BYTES = 60_000_000
# The codecs are under the GPL, version 2 or later, and only version 3 can be joined with code under Apache-2.0.
LICENCE = "Apache-2.0 AND GPL-3.0-or-later"
# These leave no file of their own in the wheel.
COMPILED_IN = {"cli11", "cpp-httplib", "libstdcxx-devel_linux-64", "nlohmann_json", "tomlplusplus", "yaml-cpp-static"}
# Notices that a package keeps among its files, and licences that it states wrongly.
MORE_NOTICES = {
    "libjpeg-turbo": ["share/doc/libjpeg-turbo/README.ijg"],
    "libstdcxx-devel_linux-64": ["share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"],
}
TRUE_LICENCES = {"svt-av1": "BSD-3-Clause-Clear, with the Alliance for Open Media Patent License 1.0"}
FROM_PYTHON = {
    "pyarrow": ("Apache-2.0", "https://github.com/apache/arrow/tree/apache-arrow-{}"),
    "nanobind": ("BSD-3-Clause", "https://github.com/wjakob/nanobind/tree/v{}"),
}
PREFACE = """\
robospool's own code is under Apache-2.0. This wheel also carries the libraries below. FFmpeg, x264 and x265 are under
the GPL, so the wheel as a whole is distributed under its version 3 or later (ffmpeg/COPYING.GPLv3).

Each library has a folder here with its notices. Where conda-forge built it, recipe/ in that folder holds the build's
scripts and patches. The rest is built by tools/wheel/ of robospool's source, at this wheel's version.

Some libraries hold others, and some grant patents, whose terms are with their sources. Arrow's libraries, which come
from the pyarrow wheel, hold OpenSSL, libcurl, mimalloc, Abseil and the AWS and Google Cloud clients among others.
nanobind holds robin-map, whose licence opens robin_map.h. Blosc holds bitshuffle.

This software is based in part on the work of the Independent JPEG Group.
"""


class Library(NamedTuple):
    name: str
    version: str
    licence: str
    source: str
    notices: list[Path]
    """Files and folders."""


def built_from_source(cache: Path) -> Iterator[Library]:
    for row in Path(__file__).with_name("sources.txt").read_text().splitlines()[1:]:
        name, version, licence, digest, url, _ = row.split()
        notices = [file for stem in ("COPYING", "LICENSE", "PATENTS") for file in (cache / name).glob(f"{stem}*")]
        yield Library(name, version, licence, f"{url} (SHA-256 {digest})", notices)


def from_python() -> Iterator[Library]:
    for name, (licence, url) in FROM_PYTHON.items():
        stems = ("LICENSE", "NOTICE", "robin_map")
        files = [Path(file.locate()) for file in metadata.files(name) or () if file.stem in stems]
        yield Library(name, metadata.version(name), licence, url.format(metadata.version(name)), files)


def source_in(recipe: Path) -> str:
    if (rendered := recipe / "rendered_recipe.yaml").exists():
        whole = yaml.safe_load(rendered.read_text())
        sources = whole.get("finalized_sources") or whole.get("finalized_cache_sources") or whole["recipe"]["source"]
    else:
        sources = yaml.safe_load((recipe / "meta.yaml").read_text())["source"]
    first = sources[0] if isinstance(sources, list) else sources
    url = first["url"][0] if isinstance(first["url"], list) else first["url"]
    return f"{url} (SHA-256 {first['sha256']})"


def from_conda(cache: Path, copies: list[Path]) -> Iterator[Library]:
    # auditwheel has put a digest into each name.
    unclaimed = {re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name) for copy in copies if not copy.name.startswith("libcurl")}
    for record in sorted(cache.glob("libraries/conda-meta/*.json")):
        package = json.loads(record.read_text())
        own = unclaimed & {Path(file).name for file in package["files"]}
        if own or package["name"] in COMPILED_IN:
            unclaimed -= own
            info = Path(package["extracted_package_dir"], "info")
            more = [cache / "libraries" / file for file in MORE_NOTICES.get(package["name"], ())]
            notices = [*info.glob("licenses/*"), info / "recipe", *more]
            licence = TRUE_LICENCES.get(package["name"], package["license"])
            yield Library(package["name"], package["version"], licence, source_in(info / "recipe"), notices)
    if unclaimed:
        sys.exit(f"No package in packages.yml accounts for {', '.join(sorted(unclaimed))}.")


def write_notices(folder: Path, libraries: list[Library]) -> None:
    for library in libraries:
        (own := folder / library.name).mkdir(parents=True)
        for number, notice in enumerate(library.notices):
            name = f"{number}-{notice.name}" if (own / notice.name).exists() else notice.name
            (shutil.copytree if notice.is_dir() else shutil.copy)(notice, own / name)
    entries = [f"{one.name} {one.version}\n  {one.licence}\n  {one.source}\n" for one in libraries]
    (folder / "README.txt").write_text("\n".join([PREFACE, *entries]))


def state_licence(dist_info: Path) -> None:
    policy = email.policy.default.clone(max_line_length=0, utf8=True)
    header, _, description = (dist_info / "METADATA").read_text().partition("\n\n")
    fields = email.message_from_string(header, policy=policy)
    fields.replace_header("License-Expression", LICENCE)
    fields["License-File"] = "bundled/README.txt"
    (dist_info / "METADATA").write_text(fields.as_string() + description)


def main() -> None:
    wheel, cache, output = map(Path, sys.argv[1:])
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "wheel", "unpack", wheel, "--dest", scratch], check=True)
        (root,) = Path(scratch).iterdir()
        (dist_info,) = root.glob("*.dist-info")
        copies = list(root.glob("robospool.libs/*"))
        libraries = [*built_from_source(cache), *from_python(), *from_conda(cache, copies)]
        write_notices(dist_info / "licenses/bundled", sorted(libraries))
        state_licence(dist_info)
        subprocess.run([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", output], check=True)
    size = (output / wheel.name).stat().st_size
    print(f"{output / wheel.name}: {size / 1e6:.1f} MB")
    if size > MOST_BYTES:
        sys.exit(f"The wheel must stay under {MOST_BYTES // 10**6} MB.")


if __name__ == "__main__":
    main()
