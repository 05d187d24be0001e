"""Opens the named mixtures of Open X-Embodiment."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from robospool._errors import MissingError, UsageError, warn
from robospool._keywords import ReadOptions
from robospool._mixture_weights import FOLDERS, MIXTURES
from robospool.dataset import Dataset, open_for
from robospool.jobs import inspect


def mixture(
    name: str | Mapping[str, float],
    root: str | os.PathLike[str],
    *,
    missing: Literal["error", "skip"] = "error",
    split: str | None = "train",
    **options: Any,
) -> list[tuple[Dataset, float]]:
    """The datasets of a mixture in the standard step, each with its share of the samples, as a `Loader` takes them.

    A share is in proportion to the mixture's factor for the dataset times its steps in all splits, before `options`.

    Args:
        name: A mixture such as "oxe_magic_soup_plus", or your own factor for each dataset's name.
        root: The folder or URL that holds each dataset under its TFDS name.
        missing: With "skip", datasets that are not there are left out with a warning, and the rest share their part.
        options: Those of `open`. Like `split`, they apply to each dataset's standard step.
    """
    if isinstance(name, str) and name not in MIXTURES:
        raise UsageError(f"there is no mixture {name!r}\n  The mixtures are: {', '.join(MIXTURES)}.")
    if missing not in ("error", "skip"):
        raise UsageError(f'missing is "error" or "skip", not {missing!r}')
    factors = MIXTURES[name] if isinstance(name, str) else name
    if not factors or not all(0 < factor < float("inf") for factor in factors.values()):
        raise UsageError("a mixture needs a dataset, and a factor above zero for each")

    reading = {key: options.pop(key) for key in ReadOptions.__annotations__ if key in options}
    paths = {member: _find(os.fspath(root), member, reading) for member in factors}
    if absent := [member for member, path in paths.items() if path is None]:
        complaint = f"{os.fspath(root)} lacks {len(absent)} of the mixture's {len(paths)} datasets: {', '.join(absent)}"
        if missing == "error" or len(absent) == len(paths):
            raise MissingError(
                f'{complaint}\n  Each belongs in a folder of that name. missing="skip" mixes those that are there.'
            )
        warn(complaint)

    sized = []
    for member, path in paths.items():
        if path is not None:
            whole = open_for("", path, {"recipe": "openx", **reading})
            chosen = open_for("", whole, {"split": split, **options})
            if len(chosen) == 0 or not whole.lengths.any():
                raise UsageError(f"{path}: no step is left of it, so it cannot have its share of the mixture")
            sized.append((chosen, factors[member] * int(whole.lengths.sum())))
    total = sum(size for _, size in sized)
    return [(dataset, size / total) for dataset, size in sized]


def _find(root: str, member: str, reading: Mapping[str, Any]) -> str | None:
    for folder in FOLDERS.get(member, [member]):
        path = os.path.join(root, folder)
        if os.path.exists(path) if "://" not in root else _answers(path, reading):
            return path
    return None


def _answers(url: str, reading: Mapping[str, Any]) -> bool:
    try:
        inspect(url, **reading)
    except MissingError:
        return False
    return True
