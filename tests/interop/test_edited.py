"""lerobot reads edited datasets as the same edits leave plain lists, and trains on what recipes standardise."""

import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from support.command import ROOT, convert, run
from support.edit_model import CAMERA, SMALL_FILES, Edit, assert_episode, first_model
from support.plain_lerobot import make_groot, read_meta


@pytest.fixture(scope="module")
def judges(lerobot_judge, lerobot_v21_judge):
    return {"lerobot": lerobot_judge, "lerobot-v2.1": lerobot_v21_judge}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return first_model(tmp_path_factory.mktemp("first"))


def read_items(judge, path):
    items = judge.call("lerobot_reader.read", path, video_backend="pyav")
    for item in items:
        item[CAMERA] = np.rint(255 * item[CAMERA]).astype(np.uint8).transpose(1, 2, 0)
    return items


@pytest.fixture(scope="module")
def first_pixels(first, lerobot_judge):
    items = read_items(lerobot_judge, first.path)
    return {(int(item["episode_index"]), int(item["frame_index"])): item[CAMERA] for item in items}


@pytest.fixture
def verify(judges, first_pixels):
    def verify(model):
        for name, episodes in model.splits.items():
            items = read_items(judges[model.target], model.path / name if len(model.splits) > 1 else model.path)
            assert [item["index"] for item in items] == list(range(sum(map(len, episodes))))
            for number, steps in enumerate(episodes):
                rows = [item for item in items if item["episode_index"] == number]
                found = {key: [row[key] for row in rows] for key in rows[0]}
                assert_episode(found, steps, model, first_pixels if model.has_first_pixels else None)

    return verify


def test_delete_split_merge_rename_and_both_versions_keep_every_pixel(first, verify, tmp_path):
    def edited(model, name, *options, **changes):
        result = replace(model, path=convert(model.path, tmp_path / name, *options, *SMALL_FILES), **changes)
        verify(result)
        return result

    takes = first.splits["train"]
    kept = [takes[number] for number in (0, 2, 3, 5, 6)]
    model = edited(first, "deleted", "--drop-episodes", "1,4", splits={"train": kept})
    model = edited(
        model, "split", "--make-split", "val=1,4", splits={"train": [kept[0], *kept[2:4]], "val": kept[1::3]}
    )
    merged = [kept[0], *kept[2:4], *takes, *kept[1::3]]
    model = edited(model, "merged", first.path, "--merge-splits", splits={"train": merged})
    model = edited(model, "renamed", "--rename", "force=effort", extra="effort")
    old = edited(model, "old", "--to", "lerobot-v2.1", target="lerobot-v2.1")
    new = edited(old, "new", "--to", "lerobot", target="lerobot")

    for folder in (old.path / "data", new.path / "data", new.path / "videos" / CAMERA):
        assert len(list(folder.glob("chunk-*"))) > 1, f"{folder} was meant to roll over"
    assert len(list(new.path.glob(f"videos/{CAMERA}/*/*.mp4"))) < len(merged), "some files were meant to be shared"


@pytest.mark.parametrize("seed", [100, 101])
def test_random_edits(seed, first, verify, tmp_path):
    rng = random.Random(seed)
    history = [first]
    for number, target in enumerate(["lerobot", "lerobot-v2.1", "rlds" if seed % 2 else "lerobot", "lerobot"]):
        history.append(Edit(rng, history, keeps_pixels=seed % 2 == 0).write(tmp_path / str(number), target))
        if target != "rlds":
            verify(history[-1])


def test_merged_annotations_keep_their_texts(lerobot_v21_judge, tmp_path):
    def source(name, tasks):
        episode = {"action": np.zeros((2, 2), np.float32), "annotation.human.validity": np.array([1, 1])}
        return make_groot(tmp_path / name, [episode], tasks)

    merged = tmp_path / "merged"
    run("convert", source("a", ["lift", "valid"]), source("b", ["push", "invalid"]), "-o", merged)
    table = {line["task_index"]: line["task"] for line in read_meta(merged, "tasks.jsonl")}
    items = lerobot_v21_judge.call("lerobot_reader.read", merged, [0, 2])
    found = [(item["task"], table[int(item["annotation.human.validity"])]) for item in items]
    assert found == [("lift", "valid"), ("push", "invalid")]


def documented_recipe(name, folder):
    """The example that docs/recipes.md gives under this file name."""
    (text,) = re.findall(rf"```toml\n(# {name}\n.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    (folder / name).write_text(text)
    return folder / name


TRAININGS = {
    "droid": ("rlds/droid_like", [], {"observation.state": (8,), "action": (7,)}),
    "toto": ("rlds/toto_like", [], {"observation.state": (7,), "action": (7,)}),
    "ur5e": ("lerobot/ur5e_v30", [], {"observation.state": (7,), "action": (7,)}),
    "frames": ("hf/frames_like", ["--task", "drive"], {"observation.images.frame": (3, 120, 160), "action": (6,)}),
    "tactile": ("hf/tactile_like", ["--task", "turn it"], {"observation.environment_state": (900,), "action": (6,)}),
}


@pytest.mark.parametrize("like", TRAININGS)
def test_the_trainer_runs_an_act_step(like, reference, lerobot_judge, tmp_path):
    name, options, shapes = TRAININGS[like]
    source = reference / name
    if options:
        options = [*options, "--recipe", documented_recipe(f"{like}.toml", tmp_path)]
    converted = convert(source, tmp_path / "converted", "--to", "lerobot", *options)
    root = converted / "train" if like == "toto" else converted
    (step,) = lerobot_judge.call("lerobot_trainer.train", root, tmp_path / "training", 1)
    assert math.isfinite(step["loss"]) and step["loss"] > 0
    assert shapes.items() <= step["shapes"].items()
