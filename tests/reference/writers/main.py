"""Runs in a judge's environment. Usage: main.py FOLDER FAMILY/NAME...   The working folder is scratch space."""

import importlib
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    folder, *datasets = sys.argv[1:]
    for dataset in datasets:
        family, name = dataset.split("/")
        # The path is relative, and so the same in every run: lerobot stores a fingerprint that depends on it.
        getattr(importlib.import_module(f"{family}_writer"), name)(Path(name))
        shutil.copytree(name, Path(folder, dataset))
