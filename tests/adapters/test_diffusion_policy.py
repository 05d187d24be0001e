"""What Diffusion Policy's workspaces need of `task.dataset`."""

import pickle

import numpy as np
import pytest
from PIL import Image

import robospool
from robospool.adapters.diffusion_policy import ImageDataset
from support.made_up import made_up, step_with, window

LENGTHS = [9, 3, 12, 7, 8]
CAMERA = "observation.images.image"
META = {
    "obs": {"image": {"shape": [3, 12, 16], "type": "rgb"}, "agent_pos": {"shape": [2], "type": "low_dim"}},
    "action": {"shape": [3]},
}
WINDOW = {"horizon": 8, "pad_before": 1, "pad_after": 3, "keys": {"agent_pos": "observation.state[1:3]"}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "data"
    return path, made_up(path, LENGTHS, {"action": 3, "observation.state": 5}, [CAMERA])


def episodes_in(dataset, episodes):
    return {step_with(episodes, "action", item["action"][1])[0] for item in dataset}


@pytest.mark.parametrize("observed", [None, 2])
def test_items_are_every_window_that_overhangs_no_more_than_allowed(data, observed):
    path, episodes = data
    dataset = pickle.loads(pickle.dumps(ImageDataset(path, META, **WINDOW, n_obs_steps=observed)))
    firsts = [(one, first) for one in episodes for first in range(-1, 99) if first + 8 <= len(one["action"]) + 3]
    assert len(dataset) == len(firsts) == 24
    for item, (episode, first) in zip(dataset, firsts, strict=True):
        seen = range(observed or 8)
        pictures = window(episode[CAMERA], first, seen).transpose(0, 3, 1, 2) / np.float32(255)
        assert list(item["obs"]) == ["image", "agent_pos"]
        np.testing.assert_array_equal(item["obs"]["image"], pictures, strict=True)
        positions = window(episode["observation.state"], first, seen)[:, 1:3]
        np.testing.assert_array_equal(item["obs"]["agent_pos"], positions, strict=True)
        np.testing.assert_array_equal(item["action"], window(episode["action"], first, range(8)), strict=True)


def test_pictures_take_the_size_in_shape_meta(data):
    path, episodes = data
    meta = META | {"obs": {"image": {"shape": [3, 24, 48], "type": "rgb"}}}
    picture = ImageDataset(path, meta)[2]["obs"]["image"][0].transpose(1, 2, 0) * 255
    expected = Image.fromarray(episodes[0][CAMERA][2]).resize((48, 24), Image.BILINEAR)
    assert np.abs(picture - np.asarray(expected)).mean() < 2


def test_validation_has_the_episodes_that_training_lacks(data):
    path, episodes = data
    options = WINDOW | {"horizon": 5, "seed": 7}
    training = ImageDataset(path, META, **options, val_ratio=0.4)
    held_out = set(np.random.default_rng(7).choice(5, 2, replace=False).tolist())
    assert episodes_in(training.get_validation_dataset(), episodes) == held_out
    assert episodes_in(training, episodes) == set(range(5)) - held_out

    fewer = ImageDataset(path, META, **options, val_ratio=0.01, max_train_episodes=2)
    kept, rest = episodes_in(fewer, episodes), episodes_in(fewer.get_validation_dataset(), episodes)
    assert len(kept) == 2 and rest == set(range(5)) - kept
    assert len(ImageDataset(path, META, **options).get_validation_dataset()) == 0


def test_it_is_of_the_trainers_class_and_fits_the_trainers_normaliser(data, install):
    class Base:
        pass

    class Normalizer(dict):
        def fit(self, values, **options):
            self.update(values, options=options)

    install("diffusion_policy.dataset.base_dataset", BaseImageDataset=Base)
    install("diffusion_policy.model.common.normalizer", LinearNormalizer=Normalizer)
    install("diffusion_policy.common.normalize_util", get_image_range_normalizer=lambda: "0 to 1")
    path, episodes = data
    dataset = ImageDataset(path, META, **WINDOW, val_ratio=0.4)
    for one in (dataset, dataset.get_validation_dataset(), pickle.loads(pickle.dumps(dataset))):
        assert isinstance(one, Base) and isinstance(one, ImageDataset)
    fitted = dataset.get_normalizer()
    assert (fitted["image"], fitted["options"]) == ("0 to 1", {"mode": "limits"})
    np.testing.assert_array_equal(fitted["action"], np.concatenate([one["action"] for one in episodes]))
    states = np.concatenate([one["observation.state"] for one in episodes])
    np.testing.assert_array_equal(fitted["agent_pos"], states[:, 1:3])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"keys": {}}, "has no 'agent_pos'"),
        ({"keys": {"agent_pos": "observation.state"}}, "does not fit shape_meta's agent_pos"),
        ({"keys": {"agent_pos": "action[:2]", "image": "action"}}, "does not fit shape_meta's image"),
        ({"keys": {"agent": "action"}}, "keys has 'agent'"),
        ({"pad_after": 7}, "a horizon of 8 cannot"),
    ],
)
def test_what_does_not_fit_is_refused(data, change, words):
    with pytest.raises(robospool.UsageError, match=words):
        ImageDataset(data[0], META, **WINDOW | change)
