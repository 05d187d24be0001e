"""Pushes with the huggingface_hub of this environment, and loads what was pushed as its card says."""

import dataclasses
import os
import re
import warnings
from unittest import mock

import robospool


def push(source, url, retries=10, **options):
    """The fields of the result, and "warnings"."""
    with warnings.catch_warnings(record=True) as caught, mock.patch.dict(os.environ, ROBOSPOOL_RETRIES=str(retries)):
        warnings.simplefilter("always")
        pushed = robospool.push(source, url, **options)
    said = [str(one.message) for one in caught if one.category is robospool.DataWarning]
    return dataclasses.asdict(pushed) | {"warnings": "\n".join(said)}


def metadata(card):
    from huggingface_hub import DatasetCard

    return DatasetCard(card).data.to_dict()


def follow(card):
    """Runs the card's example. Gives the actions that the format's own library loads, and robospool's episodes."""
    names = {}
    # Else datasets also asks the Hub's viewer, which has a host of its own.
    with mock.patch("datasets.config.USE_PARQUET_EXPORT", False):
        exec(re.search(r"^```python\n(.*?)^```", card, re.MULTILINE | re.DOTALL)[1], names)
    rows = names["dataset"]["train"] if isinstance(names["dataset"], dict) else names["dataset"]
    return [[float(value) for value in rows[i]["action"]] for i in range(len(rows))], len(names["episodes"])
