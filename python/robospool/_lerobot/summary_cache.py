"""What takes a pass over a dataset to learn, kept on disk until the dataset or its view changes."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from robospool import _core
from robospool._digest import digest_of
from robospool._options import to_json
from robospool.dataset import Dataset

_VERSION = 2


class SummaryCache:
    def __init__(self, source: Dataset) -> None:
        self.source = source

    @cached_property
    def _digest(self) -> str:
        return digest_of((_core.version, self.source))

    def get(self, question: object, find: Callable[[], Any]) -> Any:
        """What `find` gives, as plain JSON values. `question` holds all else that it depends on."""
        # A function may read what its digest does not cover, so its results are measured every time.
        if self.source._functions:
            return json.loads(to_json(find()))
        folder = Path(_core.cache_folder(to_json(self.source._reading)), f"lerobot-summary-{_VERSION}")
        file = folder / f"{digest_of((self._digest, to_json(question)))}.json"
        with suppress(OSError, ValueError):
            return json.loads(file.read_text())
        answer = to_json(find())
        # A cache that cannot be written only costs time.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_text(answer)
            draft.replace(file)
        return json.loads(answer)
