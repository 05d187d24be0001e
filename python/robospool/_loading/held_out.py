"""Finds the training split that goes with a held-out one, so that both are normalised alike."""

import json
import re
import warnings

from robospool._errors import DataWarning, Error, UsageError
from robospool._options import to_json
from robospool.dataset import Dataset

_TRAINING = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)
_HELD_OUT = re.compile(
    r"(?<![a-z])(val(id(ation)?)?|test(ing)?|eval(uation)?|dev|h[eo]ld_?out)(?![a-z])", re.IGNORECASE
)
# Their numbers count within the split that was chosen, and mean nothing in another.
_BY_NUMBER = ("episodes", "drop_episodes", "task_for", "edits")


class _Replay:
    """Makes a dataset again as it was made, but of another split."""

    def __init__(self, split: str) -> None:
        self.split = split
        self.lost: list[str] = []
        """What was done to the dataset that may have been done to that split too, and cannot be repeated."""

    def __call__(self, dataset: Dataset) -> Dataset:
        make, arguments = dataset._pickled
        if make is Dataset._mapped:
            return self(arguments[0])._mapped(*arguments[1:])
        if make is Dataset.select:
            source, positions = arguments
            if positions not in map(list, source.splits.values()):
                self.lost.append("select() or filter()")
            return source.select(source.splits[self.split]) if self.split in source.splits else self(source)
        sources, options, reading, consumer = arguments
        view = json.loads(options)
        if not view.get("make_split"):
            self.lost += ["edits"] if "edits" in view else []
            view = {name: value for name, value in view.items() if name not in _BY_NUMBER}
            sources = [self(one) if isinstance(one, Dataset) and len(one.splits) == 1 else one for one in sources]
        return Dataset(sources, to_json(view | {"split": self.split}), reading, consumer)


def _slices(dataset: Dataset) -> list[str]:
    """The split expressions beneath it that leave out a split's first episodes, as train[95%:] does."""
    make, arguments = dataset._pickled
    if make in (Dataset._mapped, Dataset.select):
        return _slices(arguments[0])
    split = json.loads(arguments[1]).get("split", "")
    own = [split] if all(re.fullmatch(r"[^\[]+\[[^:]*[1-9][^:]*:.*", term) for term in split.split("+")) else []
    return own + [found for one in arguments[0] if isinstance(one, Dataset) for found in _slices(one)]


def _unknown(dataset: Dataset, cause: str) -> UsageError:
    advice = "Pass stats=train_loader.stats, or stats=robospool.stats(dataset) to normalise it by its own."
    message = f"{dataset.paths[0]}: which statistics to normalise by is not known: {cause}\n  {advice}"
    return UsageError(message, file=dataset.paths[0], advice=advice)


def _training_split(dataset: Dataset, name: str) -> Dataset:
    failure = None
    for split in dict.fromkeys([_HELD_OUT.sub("train", name), "train", "training"]):
        if split == name:
            continue
        replay = _Replay(split)
        try:
            training = replay(dataset)
        except Error as error:
            failure = failure or error
            if isinstance(error, UsageError) and "there is no split" in str(error):
                continue
            raise _unknown(dataset, f"{name} goes by those of {split}, which cannot be opened") from error
        if not len(training):
            continue
        if replay.lost:
            raise _unknown(dataset, f"{name} goes by those of {split}, to which {replay.lost[0]} may also apply")
        return training
    if _HELD_OUT.search(name):
        raise _unknown(dataset, f"{name} is held out, and there is no training split beside it") from failure
    return dataset


def dataset_to_measure(dataset: Dataset) -> Dataset:
    """Itself, or the training split under the same options if it is another split of a dataset that has one."""
    if len(dataset.splits) != 1:
        return dataset
    (name,) = dataset.splits
    with warnings.catch_warnings():
        # They were given when the dataset was opened.
        warnings.simplefilter("ignore", DataWarning)
        if not _TRAINING.search(name) or _HELD_OUT.search(name):
            return _training_split(dataset, name)
        if (slices := _slices(dataset)) and 2 * len(dataset) < len(_Replay(name)(dataset)):
            raise _unknown(dataset, f"{slices[0]} may be held out from the rest")
    return dataset
