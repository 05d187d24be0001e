"""Looking at what a Loader gives."""

import numpy as np

MODES = [False, True, "block", "stream"]


def small_buffers(shuffle):
    """Options under which a tiny dataset still goes through several buffers."""
    return {"shuffle": shuffle} | ({"shuffle_memory": "200KB"} if isinstance(shuffle, str) else {})


def steps_in(batches):
    return [step for b in batches for step in zip(b["episode_index"].tolist(), b["frame_index"].tolist(), strict=True)]


def steps_of(dataset):
    return [(episode, step) for episode, length in enumerate(dataset.lengths) for step in range(length)]


def joined(batches):
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def assert_same(batches, expected):
    batches = list(batches)
    assert len(batches) == len(expected)
    for batch, other in zip(batches, expected, strict=True):
        assert list(batch) == list(other)
        for name in batch:
            np.testing.assert_array_equal(batch[name], other[name], err_msg=name, strict=True)


def read_in_order(dataset, name, rows, offsets=None):
    """What the rows should have of a feature, from each episode read from front to back."""
    episodes = [np.asarray(episode[name]) for episode in dataset]
    window = 0 if offsets is None else np.array(offsets)
    return np.stack([episodes[e][np.clip(t + window, 0, len(episodes[e]) - 1)] for e, t in steps_in([rows])])


def epoch_of(loader, epoch=0):
    loader.set_epoch(epoch)
    return list(loader)
