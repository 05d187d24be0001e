"""Overwriting replaces the files that a dataset's metadata accounts for, and stops at anything else."""

import shutil

import pytest

import robospool
from support.command import convert, run
from support.files import digests
from support.numbered import TARGETS, add, features, make, make_and_die, numbers_in, saved_in


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return make(tmp_path_factory.mktemp("new") / "new", [9])


def refusal(new, out, status=3):
    """What --overwrite says. It must have changed nothing."""
    before = digests(out)
    said = run("convert", new, "-o", out, "--overwrite", status=status).stderr
    assert digests(out) == before
    return said


@pytest.mark.parametrize("target", TARGETS)
def test_files_that_only_look_like_a_datasets_are_named(new, tmp_path, target):
    out = make(tmp_path / "out", [0], format=target)
    names = ["LICENSE", "uv.lock", "labels.parquet", "meta/notes.json", "videos/a.mp4", "x.tfrecord-0", "a/README.md"]
    for name in names:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("mine")
    said = refusal(new, out)
    assert [name for name in names if name in said] == names


@pytest.mark.parametrize("target", TARGETS)
def test_a_second_dataset_below_is_named(new, tmp_path, target):
    out = make(tmp_path / "out", [0], format=target)
    make(out / "backup", [1], format=target)
    assert "backup/" in refusal(new, out)
    with pytest.raises(robospool.StorageError, match="backup/"):
        make(out, [2], overwrite=True)


def test_an_authors_card_is_replaced_only_by_one_that_says_as_much(new, tmp_path):
    out = make(tmp_path / "out", [0])
    (out / "README.md").write_text((out / "README.md").read_text() + "The gripper was loose that day.\n")
    assert "README.md" in refusal(new, out)
    copy = convert(out, tmp_path / "copy")
    convert(out, copy, "--overwrite", "--to", "rlds")
    assert "The gripper was loose" in (copy / "README.md").read_text()


def test_hidden_files_stay_and_a_linked_file_loses_only_its_link(new, tmp_path):
    out = make(tmp_path / "out", [0])
    (table,) = out.glob("data/*/*.parquet")
    table.symlink_to(shutil.move(table, tmp_path / "blob"))
    for name in (".gitattributes", "data/.notes"):
        (out / name).write_text("mine")
    convert(new, out, "--overwrite", "--to", "rlds")
    assert numbers_in(out) == [9] and (tmp_path / "blob").stat().st_size > 0
    assert (out / ".gitattributes").read_text() == (out / "data/.notes").read_text() == "mine"


def test_a_linked_folder_may_be_shared_and_is_named(new, tmp_path):
    out = make(tmp_path / "out", [0])
    (out / "data").symlink_to(shutil.move(out / "data", tmp_path / "tables"))
    assert "data" in refusal(new, out)
    assert numbers_in(out) == [0]


def test_dots_after_a_link_lead_where_the_system_says(new, tmp_path):
    (tmp_path / "big/sub").mkdir(parents=True)
    near, far = make(tmp_path / "home/out", [1]), make(tmp_path / "big/out", [2])
    (tmp_path / "home/link").symlink_to("../big/sub")
    convert(new, f"{tmp_path}/home/link/../out", "--overwrite")
    assert (numbers_in(near), numbers_in(far)) == ([1], [9])


def test_a_source_that_links_into_the_destination_is_not_destroyed(tmp_path):
    real = make(tmp_path / "real", [0, 1])
    linked = shutil.copytree(real, tmp_path / "linked", ignore=shutil.ignore_patterns("data"))
    (linked / "data").symlink_to(real / "data")
    assert "by way of its link data" in refusal(linked, real, status=2)


def test_a_link_out_of_a_source_is_named_before_it_is_read(tmp_path):
    source = make(tmp_path / "source", [0])
    (table,) = source.glob("data/*/*.parquet")
    table.symlink_to(shutil.move(table, tmp_path / "private.parquet"))
    assert "private.parquet" in run("convert", source, "-o", tmp_path / "out").stderr


def test_a_dataset_whose_metadata_is_damaged_is_not_guessed_at(new, tmp_path):
    out = make(tmp_path / "out", [0])
    (out / "meta/info.json").write_text("{")
    assert "Delete it yourself" in refusal(new, out)


def test_a_dataset_that_appears_under_a_job_is_not_replaced(new, tmp_path):
    out = convert(new, tmp_path / "out", "--shard", "0/1")
    shutil.copytree(make(tmp_path / "other", [1]), out, dirs_exist_ok=True)
    assert "not as it was" in run("finish", out, status=3).stderr
    assert numbers_in(out) == [1]
    assert numbers_in(convert(new, out, "--overwrite")) == [9]


def test_recordings_are_never_overwritten(new, tmp_path):
    with robospool.Writer(tmp_path / "live", fps=10, features=features()) as writer:
        assert "a Writer is recording" in refusal(new, tmp_path / "live")
        add(writer, [0])
    assert numbers_in(tmp_path / "live") == [0]

    dead = make_and_die(tmp_path / "dead", [1, 2])
    assert "2 episodes saved" in refusal(new, dead)
    with pytest.raises(robospool.StorageError, match="2 episodes saved"):
        make(dead, [], overwrite=True)
    assert saved_in(dead) == [1, 2]
