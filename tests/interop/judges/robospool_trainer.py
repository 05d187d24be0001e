"""Runs robospool-train, in this process."""

import hashlib
import os
import sys
import warnings
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from lerobot.scripts import lerobot_train
from lerobot_trainer import TINY_ACT
from safetensors.numpy import load_file

from robospool.train import main

NEW_RUN = [f"--policy.{name}={value}" for name, value in TINY_ACT.items()]
NEW_RUN += ["--batch_size=4", "--num_workers=0", "--trackio.enable=false"]


def train(*arguments, folder="."):
    """From `folder`. Returns each batch's `at`, each step's loss, and the dataset's statistics."""
    arguments = [*map(str, arguments)]
    if not any(argument.startswith("--config_path") for argument in arguments):
        arguments = NEW_RUN + arguments
    torch.set_num_threads(1)
    seen = {"at": [], "losses": []}
    prepare, update, make_loaders = (
        lerobot_train._preprocess_dataset_batch,
        lerobot_train.update_policy,
        lerobot_train.make_dataloaders,
    )

    def watch_batch(batch, *rest):
        if "at" in batch:
            seen["at"].append(batch["at"].tolist())
        return prepare(batch, *rest)

    def watch_loss(*arguments, **options):
        result = update(*arguments, **options)
        seen["losses"].append(result[0].loss.val)
        return result

    def watch_dataset(config, dataset, *rest):
        stats = dataset.meta.stats
        seen["stats"] = {name: {key: np.array(one) for key, one in entry.items()} for name, entry in stats.items()}
        return make_loaders(config, dataset, *rest)

    watchers = {
        "_preprocess_dataset_batch": watch_batch,
        "update_policy": watch_loss,
        "make_dataloaders": watch_dataset,
    }
    watchers["submit_to_hf"] = mock.Mock(side_effect=AssertionError("a remote job was submitted"))
    command_line = mock.patch.object(sys, "argv", ["robospool-train", *arguments])
    with chdir(os.fspath(folder)), command_line, mock.patch.multiple(lerobot_train, **watchers):
        try:
            main()
        except SystemExit as stop:
            raise RuntimeError(stop.code) from None
    return seen


def warnings_of(*arguments):
    """Of a run whose policy may fail on its first batch."""
    with warnings.catch_warnings(record=True) as caught, suppress(KeyError, RuntimeError):
        train(*arguments)
    return [str(one.message) for one in caught]


def weights(checkpoint):
    """A digest of each of its tensors."""
    tensors = load_file(Path(checkpoint, "pretrained_model/model.safetensors"))
    return {name: hashlib.sha1(tensor.tobytes()).hexdigest() for name, tensor in tensors.items()}
