"""lerobot's ways of adding to a dataset that exists."""

from pathlib import Path

from lerobot.datasets.lerobot_dataset import LeRobotDataset

NAME = "local/dataset"


def resume(root, steps, task):
    """Records one more episode, in either environment."""
    if hasattr(LeRobotDataset, "resume"):
        dataset = LeRobotDataset.resume(NAME, root=Path(root))
        for step in steps:
            dataset.add_frame(step | {"task": task})
        dataset.save_episode(parallel_encoding=False)
        dataset.finalize()
    else:
        dataset = LeRobotDataset(NAME, root=Path(root))
        for step in steps:
            dataset.add_frame(step, task=task)
        dataset.save_episode()


def make_statistics_relative(root, chunk_size):
    from lerobot.datasets.dataset_tools import recompute_stats

    recompute_stats(LeRobotDataset(NAME, root=Path(root)), relative_action=True, chunk_size=chunk_size)


def write_score(root, episode, column):
    """A score of one episode, whose value at each step is that of `column`."""
    from lerobot.datasets.scores import ScoreWriter

    dataset = LeRobotDataset(NAME, root=Path(root))
    rows = dataset.hf_dataset.data.table.to_pydict()
    steps = [row for row, number in enumerate(rows["episode_index"]) if number == episode]
    writer = ScoreWriter(dataset, "judge", info={}, episodes=[episode])
    writer.write_episode(episode, list(range(len(steps))), {"value": [float(rows[column][row]) for row in steps]})
    writer.finalize()


def read_score(root, episode):
    from lerobot.datasets.scores import load_episode_scores

    return load_episode_scores(LeRobotDataset(NAME, root=Path(root)), "judge", episode, download=False)["value"]


def seen_by_adapter(root, view):
    """The features, and the action's mean, that training on a view through robospool.lerobot would get."""
    import robospool.lerobot

    meta = robospool.lerobot.LeRobotDataset(root, **view).meta
    return list(meta.features), meta.stats["action"]["mean"].tolist()
