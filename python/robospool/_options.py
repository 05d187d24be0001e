"""Python's arguments in the forms that `_core` takes, and its answers in Python's."""

import dataclasses
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias, TypeVar, get_args

from robospool import _core, _frames
from robospool._errors import UsageError

PathLike: TypeAlias = str | os.PathLike[str]
Size: TypeAlias = int | str
"""Bytes, or text such as "2GB"."""
Numbers: TypeAlias = int | slice | Iterable[int | None]
"""For a flag that takes several numbers: range(20) for "0:20", (5, None) for "5:", (224, 224) for "224x224"."""


class DataFrame(Protocol):
    """One of pandas, which need not be installed."""

    def to_dict(self, orient: Any) -> Any: ...


Table: TypeAlias = Iterable[Mapping[str, Any]] | DataFrame

_Report = TypeVar("_Report")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def lists_keywords(function: _Function) -> _Function:
    """Spells out a function's `**options: Unpack[...]` in its signature and docstring, for `help` and notebooks."""
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    lines = [inspect.getdoc(function) or "", "", "Keyword Args:"]
    for name, annotated in get_args(options.annotation)[0].__annotations__.items():
        kind, default, description = get_args(annotated)
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        lines.append(f"    {name}: {description}")
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join(lines)
    return function


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, slice) and value.step in (None, 1):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop))
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.DataFrame):
            return _frames.to_records(value)
        if value is pandas.NA:
            return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return sorted(value) if isinstance(value, set | frozenset) else list(value)
    raise UsageError(f"an option cannot be {value!r:.60}")


def to_json(options: object) -> str:
    """Also takes paths, slices, ranges, arrays, NumPy's numbers and data frames."""
    return json.dumps(options, default=_plain)


def to_path(path: object) -> bytes:
    """Made absolute, so that it means the same in another folder or process."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise UsageError("give a path, a dataset or a list of them; select() or episodes=... chooses some episodes")
    return _core.resolve(os.fsencode(path))


def to_rules(rules: str | Mapping[str, str] | Iterable[str] | None) -> list[str]:
    """As the values of a flag that may repeat: {"a": "b"} is ["a=b"]."""
    if isinstance(rules, Mapping):
        return [f"{key}={value}" for key, value in rules.items()]
    return [rules] if isinstance(rules, str) else list(rules or ())


def from_report(kind: type[_Report], report: Mapping[str, Any]) -> _Report:
    """A dataclass, from the members of a job's JSON that it has fields for."""
    return kind(**{field.name: report[field.name] for field in dataclasses.fields(kind)})  # type: ignore[arg-type]
