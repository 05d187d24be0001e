import itertools
import sys
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from support.libero import write_suite
from support.plain_readers import assert_alike, rlds_episodes
from support.tutorial import Tutorial, value_of

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

# As prismatic.vla.constants has them for LIBERO.
CONSTANTS = {
    "NUM_ACTIONS_CHUNK": 8,
    "ACTION_DIM": 7,
    "PROPRIO_DIM": 8,
    "ACTION_PROPRIO_NORMALIZATION_TYPE": "bounds_q99",
}


def state_of(demo):
    return np.c_[demo["obs/ee_states"], demo["obs/gripper_states"]].astype(np.float32)


def scaled(values, every):
    low, high = np.percentile(np.concatenate(every), [1, 99], axis=0)
    return np.clip(2 * (values - low) / (high - low + 1e-8) - 1, -1, 1)


@pytest.mark.parametrize("is_regenerated", [False, True])
def test_openvla_gets_upright_pictures_with_their_numbers_and_instruction(tmp_path, monkeypatch, is_regenerated):
    demos = write_suite(tmp_path / "libero_spatial", is_regenerated)
    tutorial = Tutorial("libero-for-openvla", tmp_path)
    listing = tutorial.shell("robospool list").stdout
    assert all(demo["task"] in listing for demo in demos)
    tutorial.shell("--to rlds")
    tutorial.shell("--png")
    PIL.Image.open(tmp_path / "episode.png").verify()

    training = tutorial.arguments("torchrun")
    root, name = tmp_path / value_of("--data_root_dir", training), value_of("--dataset_name", training)
    for episode, demo in zip(rlds_episodes(root / name), demos, strict=True):
        np.testing.assert_array_equal(episode["action"], demo["actions"].astype(np.float32))
        np.testing.assert_array_equal(episode["observation/state"], state_of(demo))
        assert_alike(episode["observation/image"], demo["obs/agentview_rgb"][:, ::-1, ::-1])
        assert_alike(episode["observation/wrist_image"], demo["obs/eye_in_hand_rgb"][:, ::-1, ::-1])
        assert set(episode["language_instruction"]) == {demo["task"]}

    monkeypatch.setitem(sys.modules, "prismatic.vla", SimpleNamespace(constants=SimpleNamespace(**CONSTANTS)))
    dataset = tutorial.python("RLDSDataset")["RLDSDataset"](root, name, lambda sample: sample, (64, 128))
    for sample in itertools.islice(dataset, 40):
        step = int(sample["observation"]["timestep"][0])
        motions = [demo["actions"][:, :6] for demo in demos]
        chunks = [scaled(motion[step : step + 8], motions) for motion in motions]
        [demo] = [
            demo
            for demo, chunk in zip(demos, chunks, strict=True)
            if np.allclose(chunk[0], sample["action"][0, :6], atol=1e-5)
        ]
        np.testing.assert_array_equal(sample["action"][:, 6], demo["actions"][step : step + 8, 6] < 0)
        proprio = scaled(state_of(demo)[[step]], list(map(state_of, demos)))
        np.testing.assert_allclose(sample["observation"]["proprio"], proprio, atol=1e-4)
        assert_alike(sample["observation"]["image_primary"], demo["obs/agentview_rgb"][[step], ::-1, ::-1])
        assert sample["task"]["language_instruction"] == demo["task"].encode()
    assert tutorial.is_finished
