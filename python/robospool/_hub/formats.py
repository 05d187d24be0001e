"""What the users of each format expect of a repository: its tag, and the format's part of its card."""

import json
import re
from collections.abc import Mapping
from typing import Any

from robospool._errors import UnsupportedError

_SNAPSHOT = "from huggingface_hub import snapshot_download\n"


def version_tag(dataset: Mapping[str, Any]) -> str | None:
    """lerobot asks for the revision that is named for the format's version. Other libraries read main."""
    if dataset["format"] != "lerobot":
        return None
    version: str = dataset["version"]
    if not re.fullmatch(r"v\d+\.\d+", version, re.ASCII):
        raise UnsupportedError(
            f"{dataset['root']}: codebase_version is {version!r:.40}, which is no name for a tag\n"
            "  Make it v3.0 or v2.1 in meta/info.json."
        )
    return version


def _lerobot(dataset: Mapping[str, Any], name: str) -> tuple[str, str]:
    header = "tags:\n- LeRobot\n"
    imports = "from lerobot.datasets.lerobot_dataset import LeRobotDataset\n"
    if any(file == "meta/info.json" for file, _ in dataset["files"]):
        header += "configs:\n- config_name: default\n  data_files: data/*/*.parquet\n"
        return header, f"{imports}\ndataset = LeRobotDataset({name})\n"

    # Each split is a dataset in a folder of its own. The Hub's viewer takes only plain names.
    splits = dataset["splits"]
    if all(re.fullmatch(r"\w+", split, re.ASCII) for split in splits):
        header += "configs:\n- config_name: default\n  data_files:\n"
        header += "".join(f'  - split: "{split}"\n    path: {split}/data/*/*.parquet\n' for split in splits)
    first = json.dumps(splits[0])
    if dataset["version"].startswith("v3"):
        return header, f"{imports}\ndataset = LeRobotDataset({name}, subfolder={first})\n"
    folder = f'folder = snapshot_download({name}, repo_type="dataset", revision="{dataset["version"]}")\n'
    return header, f'{_SNAPSHOT}{imports}\n{folder}dataset = LeRobotDataset({name}, root=folder + "/" + {first})\n'


def format_card(dataset: Mapping[str, Any]) -> dict[str, str]:
    """The "title", "header" and "loading" of the engine's FormatCard."""
    kind, tag, name = dataset["format"], version_tag(dataset), json.dumps(dataset["repository"])
    download = f'snapshot_download({name}, repo_type="dataset")'
    title, header, loading = kind, "", ""
    if kind == "lerobot":
        title = f"LeRobot {tag}"
        header, loading = _lerobot(dataset, name)
    elif kind == "rlds":
        title = "RLDS"
        loading = f"import tensorflow_datasets as tfds\n{_SNAPSHOT}\n"
        loading += f"dataset = tfds.builder_from_directory({download}).as_dataset()\n"
    elif kind == "hf":
        title = "Hugging Face Datasets"
        if dataset["version"] == "hub_parquet":
            loading = f"import datasets\n\ndataset = datasets.load_dataset({name})\n"
        elif dataset["version"] == "save_to_disk":
            loading = f"import datasets\n{_SNAPSHOT}\ndataset = datasets.load_from_disk({download})\n"
    url = f"hf://datasets/{dataset['repository']}{f'@{tag}' if tag else ''}"
    if loading:
        loading += "\n# Or, without downloading it first:\n"
    loading += f'import robospool\n\nepisodes = robospool.open("{url}")\n'
    return {"title": title, "header": "task_categories:\n- robotics\n" + header, "loading": loading}
