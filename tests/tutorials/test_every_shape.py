"""The tutorials' jobs on each shape of `robospool sample`, with no more options than that shape needs."""

import csv
import io
import re
import warnings
from contextlib import nullcontext
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import PIL.Image
import pytest

import robospool
from robospool.adapters.openpi import create_rlds_dataset
from support.command import convert, run, sample
from support.made_up import window
from support.plain_lerobot import assert_statistics, read_meta
from support.plain_readers import arrow_episodes, assert_alike, lerobot_episodes, rlds_episodes

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

STATE = "observation.state"
FRAME = "observation.images.frame"
SIZE = (48, 64)


class Shape(NamedTuple):
    """The stored names of the parts of the action and the state, of the task and of one camera."""

    action: list
    state: list
    task: str | None
    camera: str | None
    options: dict = {}


SHAPES = {
    "droid": Shape(
        ["action"],
        ["observation/joint_position", "observation/gripper_position"],
        "language_instruction",
        "observation/wrist_image_left",
    ),
    "toto": Shape(
        ["action/world_vector", "action/rotation_delta", "action/open_gripper"],
        ["observation/state"],
        "observation/natural_language_instruction",
        "observation/image",
    ),
    "ur5e": Shape(["action"], [STATE], "task", "observation.images.main"),
    "frames": Shape(["action"], [], None, FRAME, {"fps": 10, "task": "drive", "role": f"{FRAME}=picture"}),
    "tactile": Shape(["action"], [STATE], None, None, {"task": "turn"}),
}


def read(like, path):
    """The training episodes."""
    if like in ("droid", "toto"):
        return rlds_episodes(path)
    if like == "ur5e":
        return lerobot_episodes(path)
    return arrow_episodes(path, "episode_id" if like == "frames" else "episode_index")


class Sample:
    def __init__(self, like, folder):
        self.like, self.shape = like, SHAPES[like]
        pictures = ["--picture-size", "{}x{}".format(*SIZE)] if self.shape.camera else []
        self.path = sample(folder / like, like, "--episodes", 4, "--steps", 24, *pictures)
        # The real datasets have no side file to say what their features mean.
        for side_file in self.path.rglob("robospool.json"):
            side_file.unlink()
        self.flags = [word for name, value in self.shape.options.items() for word in (f"--{name}", value)]
        # Only LeRobot gets a built-in recipe unasked.
        self.recipe = like if like in ("droid", "toto") else "none"
        self.camera = self.shape.camera and "observation.images." + self.shape.camera.replace("/", ".").split(".")[-1]
        self.stored = read(like, self.path)
        self.episodes = list(map(self.as_trained, self.stored))

    def as_trained(self, stored):
        parts = {"action": self.shape.action, STATE: self.shape.state}
        episode = {name: np.hstack([stored[one] for one in names]) for name, names in parts.items() if names}
        episode = {name: values.astype(np.float32) for name, values in episode.items()}
        tasks = stored[self.shape.task] if self.shape.task else [self.shape.options["task"]] * len(episode["action"])
        return episode | {"task": tasks} | ({self.camera: np.uint8(stored[self.shape.camera])} if self.camera else {})

    def assert_in(self, episodes, names=None):
        for found, expected in zip(episodes, self.episodes, strict=True):
            for name, values in expected.items():
                got = found[(names or {}).get(name, name)]
                if name == self.camera:
                    assert_alike(got, values, 6)
                else:
                    np.testing.assert_array_equal(got if name == "task" else np.float32(got), values, err_msg=name)


@pytest.fixture(scope="module", params=SHAPES)
def source(request, tmp_path_factory):
    return Sample(request.param, tmp_path_factory.mktemp("shape"))


def training_folder(root):
    return root / "train" if (root / "train").is_dir() else root


def test_a_listing_comes_back_from_a_spreadsheet_as_edits(source, tmp_path):
    rows = list(csv.DictReader(io.StringIO(run("list", source.path, "--csv").stdout)))
    rows[0] |= {"start": 3, "end": -2}
    rows[1] |= {"drop": "TRUE"}
    with open(tmp_path / "review.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "drop"])
        writer.writeheader()
        writer.writerows(rows)
    edited = convert(source.path, tmp_path / "edited", "--edits", tmp_path / "review.csv")
    run("check", edited)

    kept = [(source.stored[0], slice(3, -2)), *((episode, slice(None)) for episode in source.stored[2:])]
    shape = source.shape
    for found, (stored, steps) in zip(read(source.like, edited), kept, strict=True):
        for name in filter(None, [*shape.action, *shape.state, shape.task, shape.camera]):
            np.testing.assert_array_equal(found[name], stored[name][steps], err_msg=name)


def test_it_becomes_lerobot(source, tmp_path):
    root = training_folder(convert(source.path, tmp_path / "out", "--to", "lerobot", *source.flags))
    episodes = lerobot_episodes(root)
    source.assert_in(episodes)
    assert_statistics(read_meta(root, "stats.json")["action"], np.concatenate([one["action"] for one in episodes]))


def test_it_becomes_rlds_for_openvla(source, tmp_path):
    options = ["--to", "rlds", "--name", "mine", "--recipe", source.recipe, *source.flags]
    episodes = rlds_episodes(convert(source.path, tmp_path / "mine", *options))
    names = {STATE: "observation/state", "task": "language_instruction"}
    source.assert_in(episodes, names | {source.camera: f"observation/{str(source.camera).split('.')[-1]}"})


def test_it_becomes_a_dataset_for_groot(source, tmp_path):
    roles = ["--role", "action=target"] if source.like == "frames" else []
    root = training_folder(convert(source.path, tmp_path / "out", "--to", "groot", *source.flags, *roles))
    modality, episodes = read_meta(root, "modality.json"), lerobot_episodes(root)
    for episode in episodes:
        for group, name in {"action": "action", "state": STATE}.items():
            columns = [
                episode[one.get("original_key", name)][:, one["start"] : one["end"]] for one in modality[group].values()
            ]
            episode[name] = np.hstack(columns) if columns else None
    source.assert_in(episodes)
    assert not source.camera or {"original_key": source.camera} in modality["video"].values()
    # The made-up TOTO moves by changes.
    absolute = [False, False, True] if source.like == "toto" else [True] * len(modality["action"])
    assert [group["absolute"] for group in modality["action"].values()] == absolute


def test_groot_is_not_left_without_any_camera_in_silence(source, tmp_path):
    options = ["--to", "groot", *source.flags, "--role", "action=target", "--episodes", 0]
    said = run("convert", source.path, "-o", tmp_path / "out", *options).stderr
    assert ("no colour camera" in said) == (source.camera is None)


def test_what_is_for_droid_says_so_of_other_data(source, tmp_path):
    (tmp_path / "droid").mkdir()
    (tmp_path / "droid/1.0.1").symlink_to(source.path)
    config = SimpleNamespace(
        rlds_data_dir=tmp_path,
        action_space=SimpleNamespace(name="JOINT_POSITION"),
        datasets=[SimpleNamespace(name="droid", version="1.0.1", weight=1, filter_dict_path=None)],
    )
    for job in (lambda: robospool.open(source.path, recipe="droid-joint"), lambda: create_rlds_dataset(config, 4, 2)):
        with nullcontext() if source.like == "droid" else pytest.raises(robospool.UsageError, match="is not DROID"):
            job()


def test_it_loads_as_for_pi0(source):
    dataset = robospool.open(source.path, split="train", recipe=source.recipe, **source.shape.options)
    vectors = [name for name in ("action", STATE) if name in source.episodes[0]]
    loader = robospool.Loader(
        dataset,
        16,
        features=list(source.episodes[0]),
        windows={"action": range(8)},
        normalize=dict.fromkeys(vectors, {"method": "mean_std", "epsilon": 1e-6}),
        pad_to=dict.fromkeys(vectors, 32),
        **({"resize": (32, 32), "resize_mode": "pad"} if source.camera else {}),
    )
    every = {name: np.concatenate([one[name] for one in source.episodes]).astype(float) for name in vectors}
    seen = []
    for batch in loader:
        for row, (number, step) in enumerate(zip(batch["episode_index"], batch["frame_index"], strict=True)):
            episode = source.episodes[number]
            for name in vectors:
                values = window(episode[name], step, range(8)) if name == "action" else episode[name][step]
                scaled = (values - every[name].mean(0)) / (every[name].std(0) + 1e-6)
                padding = np.zeros((*scaled.shape[:-1], 32 - scaled.shape[-1]))
                np.testing.assert_allclose(batch[name][row], np.concatenate([scaled, padding], -1), atol=1e-3)
            if source.camera:
                small = PIL.Image.fromarray(episode[source.camera][step]).resize((32, 24), PIL.Image.BILINEAR)
                assert_alike(batch[source.camera][row], np.pad(small, [(4, 4), (0, 0), (0, 0)]))
            assert batch["task"][row] == episode["task"][step]
            seen.append((number, step))
    assert sorted(seen) == [(n, step) for n, one in enumerate(source.episodes) for step in range(len(one["task"]))]


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return Sample("frames", tmp_path_factory.mktemp("frames"))


def test_groot_is_not_left_without_its_only_camera(frames, tmp_path):
    command = ["convert", frames.path, "-o", tmp_path / "out", "--to", "groot", "--fps", 10, "--role", "action=delta"]
    advice = re.search(r"--role \S+=picture", run(*command, status=2).stderr)[0]
    run(*command, *advice.split())
    assert list(read_meta(tmp_path / "out", "modality.json")["video"]) == ["frame"]


def test_frames_are_not_resized_by_the_nearest_pixel_in_silence(frames, tmp_path):
    for role in (None, f"{FRAME}=picture"):
        said = run("list", frames.path, "--resize", "24x32", *(["--role", role] if role else [])).stderr
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            next(iter(robospool.Loader(robospool.open(frames.path, role=role), 2, resize=(24, 32))))
        for text in (said, "".join(str(one.message) for one in caught)):
            assert ("nearest pixel" in text) == (role is None)


def test_openvla_is_not_left_without_instructions_in_silence(frames, tmp_path):
    for name, options in {"bare": [], "told": ["--task", "drive"]}.items():
        said = run("convert", frames.path, "-o", tmp_path / name, "--to", "rlds", "--name", name, *options).stderr
        assert ("has no instruction" in said) == (not options)
