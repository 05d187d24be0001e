"""Small datasets of random values, written without loss, together with those values."""

import numpy as np

import robospool


def made_up(path, lengths, numbers, cameras=(), *, format="lerobot", seed=0, size=(12, 16), change=None, **options):
    """`numbers` gives each feature's width. `change(number, episode)` may alter or add values before they are written.

    Returns each episode's values by feature. Those under "metadata" are its episode features.
    """
    random, episodes = np.random.default_rng(seed), []
    for number, length in enumerate(lengths):
        episode = {name: random.normal(size=(length, width)).astype(np.float32) for name, width in numbers.items()}
        episode |= {name: random.integers(0, 256, (length, *size, 3), np.uint8) for name in cameras}
        episode["task"] = f"task {number}"
        if change:
            change(number, episode)
        episodes.append(episode)
    steps = [{key: value for key, value in one.items() if key not in ("task", "metadata")} for one in episodes]
    features = {
        name: "string" if isinstance(values, list) else (values.dtype.name, values.shape[1:])
        for name, values in steps[0].items()
    }
    features |= dict.fromkeys(cameras, ("image", (*size, 3)))
    with robospool.Writer(path, format=format, fps=10, features=features, **options) as writer:
        for values, episode in zip(steps, episodes, strict=True):
            writer.add_episode(values, episode.get("metadata"), task=episode["task"])
    return episodes


def window(values, step, offsets):
    """With the first and last steps standing for those beyond them."""
    return values[np.clip(step + np.array(offsets), 0, len(values) - 1)]


def step_with(episodes, name, value):
    """The (episode, step) whose feature has this value. Random values do not repeat."""
    places = [(e, t) for e, one in enumerate(episodes) for t, own in enumerate(one[name]) if np.array_equal(own, value)]
    assert len(places) == 1
    return places[0]
