"""`robospool-train`: lerobot's own trainer, with its own flags, on a dataset of any format."""

import importlib.util
import json
import sys
import warnings
from contextlib import suppress
from typing import Any

from robospool import DataWarning, Error, UsageError, show_progress

_PREFIX = "--robospool."
_HELP = f"""robospool-train is lerobot-train on a dataset of any format: --dataset.repo_id may be its path or URL.
{_PREFIX}NAME=VALUE gives it an option of robospool.open, as in {_PREFIX}split=train {_PREFIX}resize=224x224.
Checkpoints keep these options, and --resume takes them from there.
  {_PREFIX}mixture=FILE|JSON  Sources in place of --dataset.repo_id: [{{"path": "droid/", "weight": 0.7}}, ...]
  {_PREFIX}cache=DIR|SIZE     Where decoded pictures are kept, or false (default: in memory). No checkpoint keeps this
  {_PREFIX}cache_limit=SIZE   The most that the cache's folder may hold
  {_PREFIX}options=none       Take no option from the checkpoint; for one that records none, say that it had none
  {_PREFIX}other_data=true    Resume although the data differs from the checkpoint's
All other flags are lerobot's:
"""


def split_arguments(arguments: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Our options, and lerobot's arguments. A value is JSON if it can be, else text. Repeats make a list."""
    given: dict[str, list[Any]] = {}
    others: list[str] = []
    rest = list(reversed(arguments))
    while rest:
        argument = rest.pop()
        if not argument.startswith(_PREFIX):
            others.append(argument)
            continue
        name, equals, text = argument.removeprefix(_PREFIX).partition("=")
        if not equals:
            text = rest.pop() if rest and not rest[-1].startswith("--") else "true"
        value: Any = text
        with suppress(ValueError):
            value = json.loads(text)
        given.setdefault(name.replace("-", "_"), []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in given.items()}, others


def _take_switch(options: dict[str, Any], name: str, on: object, off: object = None) -> bool:
    value = options.pop(name, off)
    if value not in (on, off):
        raise UsageError(f"{_PREFIX}{name} takes {str(on).lower()}, not {value!r}")
    return bool(value == on)


def main() -> None:
    """Runs the command in `sys.argv`."""
    if importlib.util.find_spec("lerobot") is None:
        sys.exit("error: robospool-train needs lerobot\n  pip install 'lerobot[dataset,training]'")
    options, sys.argv[1:] = split_arguments(sys.argv[1:])
    if {"-h", "--help"} & set(sys.argv):
        print(_HELP, flush=True)

    from robospool._lerobot.train_run import MIXTURE_NAME, Run

    names_dataset = any(argument.partition("=")[0] == "--dataset.repo_id" for argument in sys.argv)
    if options.get("mixture") is not None and not names_dataset:
        sys.argv.append(f"--dataset.repo_id={MIXTURE_NAME}")
    # A view of a view repeats the warnings of the first.
    warnings.filterwarnings("once", category=DataWarning)
    show_progress()
    try:
        are_all = _take_switch(options, "options", "none")
        allows_other_data = _take_switch(options, "other_data", True, False)
        Run(options, are_all=are_all, allows_other_data=allows_other_data).train()
    except Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
