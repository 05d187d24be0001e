import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reference.make import DATASETS, NotMade, make, reference_folder
from support.plain_lerobot import read_table


def test_the_files_are_cut_as_the_other_tests_need(reference):
    """The libraries cut files by size, so a new release of one could leave those tests with the easy case alone."""
    table = read_table(reference / "lerobot/ur5e_v30", "meta/episodes")
    cuts = set()
    for owner in ("data", "videos/observation.images.main", "videos/observation.images.secondary_0"):
        files = list(zip(table[f"{owner}/chunk_index"], table[f"{owner}/file_index"], strict=True))
        assert 1 < len(set(files)) < len(files), owner
        assert files[-1][0] > 0 or owner.endswith("main"), owner
        cuts.add(tuple(files))
    assert len(cuts) == 3
    (train,) = json.loads((reference / "rlds/droid_like/1.0.0/dataset_info.json").read_text())["splits"]
    assert train["shardLengths"] == ["2", "3", "2"]
    assert len(list(reference.glob("hf/frames_like/*.arrow"))) == 6


def install(judges, name, script):
    """A judge whose Python is this shell script, which is also its recipe. The folder to write in is $2."""
    python = judges / name / "bin/python"
    python.parent.mkdir(parents=True, exist_ok=True)
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    (judges / name / ".recipe").write_text(script)


@pytest.fixture
def judges(tmp_path):
    for name in DATASETS:
        install(tmp_path / "judges", name, f'echo {name} >>{tmp_path}/calls; echo first >"$2/{name}"')
    return tmp_path / "judges"


def test_callers_side_by_side_and_later_share_one_making(judges, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(make, [tmp_path / "made"] * 3, [judges] * 3))
    assert sorted((tmp_path / "calls").read_text().split()) == sorted(DATASETS)


def test_a_new_recipe_replaces_the_folder_whole_or_not_at_all(judges, tmp_path):
    folder = make(tmp_path / "build/made", judges)
    install(judges, "tfds", 'echo half >"$2/tfds"; echo out of luck; exit 1')
    for _ in range(2):
        with pytest.raises(NotMade, match="(?s)out of luck.*rlds/droid_like"):
            make(folder, judges)
    assert (folder / "tfds").read_text() == "first\n"
    install(judges, "tfds", 'echo second >"$2/renamed"')
    make(folder, judges)
    assert {path.name for path in folder.iterdir()} == {"key", "renamed", *DATASETS} - {"tfds"}
    assert {path.name for path in folder.parent.iterdir()} == {"made", "made.lock"}


def test_a_missing_judge_is_an_error_that_says_what_to_run(judges, tmp_path):
    (judges / "datasets/.recipe").unlink()
    with pytest.raises(NotMade, match="tools/judges.sh lerobot lerobot_v21 tfds datasets"):
        make(tmp_path / "made", judges)


def test_a_folder_made_elsewhere_is_taken_as_it_is(judges, tmp_path, monkeypatch):
    monkeypatch.setenv("ROBOSPOOL_REFERENCE", str(tmp_path / "made"))
    with pytest.raises(NotMade, match="ROBOSPOOL_REFERENCE"):
        reference_folder()
    make(tmp_path / "made", judges)
    assert (reference_folder() / "tfds").read_text() == "first\n"
