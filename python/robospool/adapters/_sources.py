"""From the names in a trainer's configuration to datasets and features."""

import robospool
from robospool._errors import UsageError
from robospool.dataset import Dataset, Source


def training_episodes(source: Source) -> Dataset:
    """The whole dataset, or of several splits the one named train."""
    dataset = source if isinstance(source, Dataset) else robospool.open(source)
    if len(dataset.splits) < 2:
        return dataset
    if "train" not in dataset.splits:
        raise UsageError(f"{dataset.paths[0]} has the splits {', '.join(dataset.splits)}: open it with one as split=")
    return dataset.select(dataset.splits["train"])


def feature_named(dataset: Dataset, *spellings: str, advice: str) -> str:
    """The name of the step feature that has the first of these as its name or stored name."""
    for spelling in spellings:
        if found := dataset._name_of(spelling):
            return found
    path, names = dataset.paths[0], ", ".join(dataset.features)
    raise UsageError(f"{path} has no {spellings[0]!r}; its steps have {names}\n  {advice}", file=path, advice=advice)
