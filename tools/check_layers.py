"""Checks the rules of docs/architecture.md.

- A folder includes only those before it in LAYERS, and no format includes another.
- Only src/formats knows a format: nothing else includes its headers or spells its name.
- Only src/media uses FFmpeg.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
LAYERS = [
    "base",
    "media",
    "model",
    "statistics",
    "table",
    "arrays",
    "streams",
    "formats",
    "views",
    "jobs",
    "loader",
    "viewer",
    "public",
    "cli",
    "python",
]
FORMATS = "|".join(folder.name for folder in (SOURCES / "formats").iterdir() if folder.is_dir())
# A text that is a format's or a target's whole name, such as "lerobot" or "hf-parquet".
FORMAT_NAME = re.compile(rf'"(?:{FORMATS})(?:-[\w.]+)?"')
MAY_NAME_FORMATS = (
    "formats/",
    "base/remote/",  # There "hf" is a URL's scheme.
    "jobs/sample/presets.cpp",  # It lists the format of each dataset that `sample` imitates.
)


def may_include(file: Path, header: Path) -> bool:
    layer, other = file.parts[0], header.parts[0]
    if layer == other == "formats" and len(file.parts) > 2:
        return file.parts[1] == header.parts[1]
    if other == "formats" and len(header.parts) > 2:
        return layer == "formats"
    return LAYERS.index(other) <= LAYERS.index(layer) and {layer, other} != {"cli", "python"}


def faults() -> Iterator[str]:
    for path in sorted(path for path in SOURCES.rglob("*") if path.suffix in (".h", ".cpp")):
        file, text = path.relative_to(SOURCES), path.read_text()
        for header in re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE):
            if not may_include(file, Path(header)):
                yield f"src/{file} may not include {header}"
        if not file.as_posix().startswith(MAY_NAME_FORMATS):
            for name in FORMAT_NAME.findall(re.sub(r"(?m)(^|\s)//.*", "", text)):
                yield f"src/{file} names the format {name}: let its Format or Target say what is meant"
        if file.parts[0] != "media" and re.search(r"^#include <lib(av|sw)", text, re.MULTILINE):
            yield f"src/{file} uses FFmpeg, which only src/media may"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
