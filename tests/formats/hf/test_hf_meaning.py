"""Credits, the author's card and exact tensors, on their way into and out of the format."""

import json

import numpy as np
import pytest

import robospool
from support import hf_tables as hf
from support.command import check, convert, run

TARGETS = ["hf", "hf-parquet"]
CREDITS = {
    "license": "CC BY-NC 4.0",
    "citation": "@misc{made,\n  title={Made <up>}}",
    "homepage": "https://lab.example",
}


def credited(folder, **more):
    hf.edit_json(hf.save_to_disk(folder) / "train/dataset_info.json", lambda info: info.update(CREDITS, **more))
    return folder


def credits_in(folder):
    info = json.loads((folder / "train/dataset_info.json").read_text())
    return {key: info[key] for key in CREDITS}


@pytest.mark.parametrize("by_way_of", [*TARGETS, "rlds", "lerobot"])
def test_credits_go_there_and_back(tmp_path, by_way_of):
    there = convert(credited(tmp_path / "source"), tmp_path / "there", "--to", by_way_of, "--fps", 10)
    assert credits_in(convert(there, tmp_path / "back", "--to", "hf")) == CREDITS


def test_credits_are_read_from_a_card(tmp_path):
    card = hf.hub_parquet(tmp_path / "source") / "README.md"
    text = card.read_text().replace("license: mit", "license:\n- mit\n- cc0-1.0")
    card.write_text(text.replace("dataset_info:\n", "dataset_info:\n  citation: 'Doe, 2024'\n"))
    found = credits_in(convert(card.parent, tmp_path / "copy", "--to", "hf"))
    assert found == {"license": "mit, cc0-1.0", "citation": "Doe, 2024", "homepage": ""}


def test_a_description_stays_text_on_the_card(tmp_path):
    source = credited(tmp_path / "source", description="Arms.\n<img src=x onerror=alert(1)>\n---\n[a](javascript:b)")
    card = (convert(source, tmp_path / "hub", "--to", "hf-parquet") / "README.md").read_text()
    text = card.split("\n---\n", 1)[1]
    assert "\n    <img src=x onerror=alert(1)>\n" in text
    assert all(line.startswith(("    ", "## ")) for line in text.splitlines() if line)
    assert (convert(tmp_path / "hub", tmp_path / "again") / "README.md").read_text().count("onerror") == 1


@pytest.mark.parametrize("by_way_of", [*TARGETS, "rlds", "lerobot"])
def test_the_authors_card_and_licence_file_travel(tmp_path, by_way_of):
    (hf.hub_parquet(tmp_path / "source") / "LICENSE").write_text("Be kind.")
    there = convert(tmp_path / "source", tmp_path / "there", "--to", by_way_of, "--fps", 10)
    back = convert(there, tmp_path / "back", "--to", "hf-parquet", "--episodes", 0)
    header, text = (back / "README.md").read_text().split("\n---\n")
    assert header.startswith("---\nlicense: mit\n") and header.endswith("num_examples: 5")
    assert text.count("Made up.") == 1
    assert (back / "LICENSE").read_text() == "Be kind."


@pytest.mark.parametrize("target", [*TARGETS, "rlds", "lerobot"])
def test_an_array_shaped_like_a_picture_stays_exact(tmp_path, target):
    rows = hf.Rows()
    rows.set("segmentation", rows.columns["wrist"], hf.IMAGE).drop("wrist")
    written = convert(hf.save_to_disk(tmp_path / "source", rows), tmp_path / "copy", "--to", target, "--fps", 10)
    for name in ("frame", "segmentation"):
        found = np.concatenate([episode[f"observation.images.{name}"] for episode in robospool.open(written)])
        np.testing.assert_array_equal(found, rows.stacked(hf.pixels))


@pytest.mark.parametrize("choice", ["h264", "observation.images.frame=h264"])
def test_bare_pixels_become_video_on_request(tmp_path, choice):
    source = hf.save_to_disk(tmp_path / "source", hf.Rows().drop("wrist"))
    written = convert(source, tmp_path / "video", "--to", "lerobot", "--fps", 10, "--codec", choice)
    assert list(written.glob("videos/observation.images.frame/*/*.mp4"))


@pytest.mark.parametrize("target", TARGETS)
def test_a_tensor_does_not_come_back_as_a_camera(tmp_path, target):
    taxels = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    with robospool.Writer(tmp_path / "d", fps=10, features={"taxels": ("uint8", (16, 16, 3))}, format=target) as writer:
        writer.add_episode({"taxels": taxels}, task="press")
    np.testing.assert_array_equal(robospool.open(tmp_path / "d")[0]["taxels"], taxels)
    assert "side-file-stale" not in [finding["code"] for finding in check(tmp_path / "d")]


def test_frames_in_plain_lists_are_still_a_camera_after_a_copy(tmp_path):
    rows = hf.Rows()
    rows.set("frame", rows.columns["frame"], hf.sequence(hf.sequence(hf.sequence(hf.value("uint8")))))
    source = hf.save_to_disk(tmp_path / "source", rows)
    run("diff", source, convert(source, tmp_path / "copy"), "--exact")


def test_a_bare_codec_spares_arrays_beside_a_real_camera(tmp_path):
    written = convert(
        hf.save_to_disk(tmp_path / "source"), tmp_path / "video", "--to", "lerobot", "--fps", 10, "--codec", "h264"
    )
    assert [folder.name for folder in (written / "videos").iterdir()] == ["observation.images.wrist"]


@pytest.mark.parametrize("target", TARGETS)
def test_every_instruction_of_an_episode_survives(tmp_path, target):
    with robospool.Writer(
        tmp_path / "d", fps=10, features={"action": ("float32", (2,))}, format="lerobot-v2.1"
    ) as writer:
        writer.add_episode({"action": np.zeros((3, 2), np.float32)}, task="lift")
    hf.edit_json(tmp_path / "d/meta/episodes.jsonl", lambda episode: episode["tasks"].append("raise it"))
    there = convert(tmp_path / "d", tmp_path / "there", "--to", target)
    back = convert(there, tmp_path / "back", "--to", "lerobot-v2.1")
    assert json.loads((back / "meta/episodes.jsonl").read_text())["tasks"] == ["lift", "raise it"]
