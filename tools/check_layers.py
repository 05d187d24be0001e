"""Fails if a source file includes a folder that stands above its own, or one format includes another."""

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
    "formats",
    "views",
    "jobs",
    "loader",
    "viewer",
    "public",
    "cli",
    "python",
]


def may_include(file: Path, header: Path) -> bool:
    layer, other = file.parts[0], header.parts[0]
    if layer == other == "formats" and len(file.parts) > 2:
        return file.parts[1] == header.parts[1]
    return LAYERS.index(other) <= LAYERS.index(layer) and {layer, other} != {"cli", "python"}


def faults() -> Iterator[str]:
    for path in sorted(path for path in SOURCES.rglob("*") if path.suffix in (".h", ".cpp")):
        file, text = path.relative_to(SOURCES), path.read_text()
        for header in re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE):
            if not may_include(file, Path(header)):
                yield f"src/{file} may not include {header}"
        if file.parts[0] != "media" and re.search(r"^#include <lib(av|sw)", text, re.MULTILINE):
            yield f"src/{file} uses FFmpeg, which only src/media may"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
