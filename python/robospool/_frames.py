"""Data frames in and out. pandas is imported only to make one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from robospool._errors import UsageError

if TYPE_CHECKING:
    import pandas


def integers(cells: list[int | None]) -> list[np.int64 | None]:
    """A column that `from_columns` keeps as integers, gaps or not."""
    return [None if cell is None else np.int64(cell) for cell in cells]


def from_columns(columns: Mapping[str, Any]) -> "pandas.DataFrame":
    """Booleans and integers with gaps take pandas' nullable types, so that a missing label is not false or 0."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from error

    def series(values: Any) -> Any:
        if isinstance(values, np.ndarray) and values.ndim == 1:
            return values
        if all(cell is None or isinstance(cell, str | np.bool_ | np.integer) for cell in values):
            # pandas' own type for text refuses the surrogates that stand for bytes which are not UTF-8.
            with suppress(UnicodeEncodeError):
                has_numbers = any(isinstance(cell, np.generic) for cell in values)
                return pandas.array(values) if has_numbers else pandas.Series(values)
        return pandas.Series(np.fromiter(values, object, len(values)), dtype=object)

    return pandas.DataFrame({name: series(values) for name, values in columns.items()})


def to_records(frame: "pandas.DataFrame") -> list[dict[str, Any]]:
    """A dict for each row, with None for an empty cell. An index with a name counts as a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        raise UsageError(f"the data frame has the column {frame.columns[frame.columns.duplicated()][0]!r} twice")
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if any(isinstance(cell, bytes) for cell in frame[name]):
            raise UsageError(f"an edit list cannot hold bytes\n  Leave them out with frame.drop(columns={name!r}).")
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
