"""A dataset's licence, citation and card travel to every format, and its text stays text."""

import itertools
import json

import pytest

from support.command import convert, run
from support.numbered import TARGETS, make

CARD = "---\nlicense: cc-by-nc-4.0\npretty_name: 'Cups: day two'\n---\n\n# Cups\n\nThe left camera was bumped.\n"
LICENCE = "Copyright \xa9 the lab. Not for sale.\n".encode("latin-1")


def test_they_survive_a_tour_of_the_formats(tmp_path):
    source = make(tmp_path / "0", [0, 1])
    (source / "README.md").write_text(CARD)
    (source / "LICENSE.txt").write_bytes(LICENCE)
    (source / "CITATION.cff").write_text("title: Cups\n")
    for number, target in enumerate([*TARGETS[1:], "lerobot", "rlds"], 1):
        source = convert(source, tmp_path / str(number), "--to", target)
        card = (source / "README.md").read_text()
        for words in ("license: cc-by-nc-4.0", "pretty_name: 'Cups: day two'", "The left camera was bumped."):
            assert card.count(words) == 1, target
        assert (source / "LICENSE.txt").read_bytes() == LICENCE
        assert (source / "CITATION.cff").read_text() == "title: Cups\n"


def test_a_merge_keeps_each_sources_terms(tmp_path):
    sources = [make(tmp_path / name, [number]) for number, name in enumerate(["mit", "cc0-1.0"])]
    for source in sources:
        (source / "README.md").write_text(f"---\nlicense: {source.name}\n---\nNotes on {source.name}\n")
        (source / "LICENSE").write_text(source.name)
    run("convert", *sources, "-o", tmp_path / "out")
    assert {file.read_text() for file in (tmp_path / "out").glob("LICENSE*")} == {"mit", "cc0-1.0"}
    for words, source in itertools.product(["license: ", "Notes on "], sources):
        assert words + source.name in (tmp_path / "out/README.md").read_text()


@pytest.mark.parametrize("target", ["lerobot", "hf-parquet"])
def test_metadata_is_shown_on_a_card_as_plain_text(tmp_path, target):
    source = make(tmp_path / "source", [0], format="rlds")
    info = json.loads((source / "dataset_info.json").read_text())
    info |= {"description": "<script>alert(1)</script>\n\n![x](http://localhost/x)", "citation": "@misc{cups}"}
    (source / "dataset_info.json").write_text(json.dumps(info))
    lines = (convert(source, tmp_path / "out", "--to", target) / "README.md").read_text().splitlines()
    shown = [line for line in lines if any(mark in line for mark in ("<script>", "![x]", "@misc"))]
    assert len(shown) == 3 and all(line.startswith("    ") for line in shown)


def test_finish_needs_no_source_to_carry_them(tmp_path):
    source = make(tmp_path / "source", [0])
    (source / "LICENSE").write_bytes(LICENCE)
    out = convert(source, tmp_path / "out", "--to", "rlds", "--shard", "0/1")
    source.rename(tmp_path / "gone")
    run("finish", out)
    assert (out / "LICENSE").read_bytes() == LICENCE


def test_terms_go_along_under_any_name_and_other_files_are_named(tmp_path):
    source = make(tmp_path / "source", [0])
    terms = ["DATA_LICENSE", "terms-of-use.md", "LICENSE.apache", "LICENSES/CC-BY-4.0.txt"]
    others = ["calibration.yaml", "license_plate.png"]
    (source / "LICENSES").mkdir()
    for name in terms + others:
        (source / name).write_text(name)
    for _ in range(2):
        said = run("convert", source, "-o", tmp_path / "out", "--overwrite").stderr
    written = {file.read_text() for file in (tmp_path / "out").iterdir() if file.is_file() and file.name != "README.md"}
    assert written == set(terms) and ", ".join(others) in said
