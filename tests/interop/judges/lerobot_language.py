from lerobot.datasets.language_render import active_at
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def subtasks(root):
    """For each step, its `at` and the subtask that lerobot finds active."""
    dataset = LeRobotDataset("local/labelled", root=root)
    items = (dataset[step] for step in range(len(dataset)))
    return [
        (
            int(item["at"]),
            active_at(float(item["timestamp"]), persistent=item["language_persistent"], style="subtask")["content"],
        )
        for item in items
    ]
