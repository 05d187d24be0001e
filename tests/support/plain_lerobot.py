"""Makes and opens LeRobot datasets with pyarrow alone, so that tests do not take robospool's word for them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def _column(values):
    if isinstance(values, pa.Array):
        return values
    column = pa.array(values.reshape(-1))
    for size in reversed(values.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def _declaration(kind):
    shape = []
    while pa.types.is_fixed_size_list(kind):
        shape.append(kind.list_size)
        kind = kind.value_type
    dtype = "string" if pa.types.is_string(kind) else np.dtype(kind.to_pandas_dtype()).name
    return {"dtype": dtype, "shape": shape or [1], "names": None}


def _write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def make_lerobot(root, episodes, tasks=("do it",), fields=None, fps=10, **info):
    """A v2.1 dataset. An episode is {name: array [steps, ...]}, and may replace built-in columns such as task_index.

    A uint8 array [steps, H, W, 3] is read as a camera. `fields` has more keys for each episode's line.
    """
    (root / "meta").mkdir(parents=True)
    (root / "data/chunk-000").mkdir(parents=True)
    lines, steps = [], 0
    for number, episode in enumerate(episodes):
        length = len(next(iter(episode.values())))
        frames = np.arange(length)
        built_in = {
            "timestamp": (frames / fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, number),
            "index": steps + frames,
            "task_index": np.full(length, number % len(tasks)),
        }
        columns = episode | {name: episode.get(name, values) for name, values in built_in.items()}
        table = pa.table({name: _column(values) for name, values in columns.items()})
        pq.write_table(table, root / f"data/chunk-000/episode_{number:06}.parquet")
        used = [tasks[task] for task in np.unique(columns["task_index"])]
        lines.append({"episode_index": number, "tasks": used, "length": length} | (fields[number] if fields else {}))
        steps += length
    _write_lines(root / "meta/episodes.jsonl", lines)
    _write_lines(root / "meta/tasks.jsonl", [{"task_index": i, "task": task} for i, task in enumerate(tasks)])
    declared = {
        "codebase_version": "v2.1",
        "fps": fps,
        "total_episodes": len(lines),
        "total_frames": steps,
        "total_tasks": len(tasks),
        "chunks_size": 1000,
        "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "features": {field.name: _declaration(field.type) for field in table.schema},
    }
    (root / "meta/info.json").write_text(json.dumps(declared | info))
    return root


def make_groot(root, episodes, tasks):
    """With the file that makes its annotation.* columns refer to tasks."""
    names = [name.removeprefix("annotation.") for name in episodes[0] if name.startswith("annotation.")]
    make_lerobot(root, episodes, tasks)
    (root / "meta/modality.json").write_text(json.dumps({"annotation": {name: {} for name in names}}))
    return root


def read_table(root, folder="data"):
    """The Parquet files of "data" or "meta/episodes", end to end, as {column: list}."""
    return pa.concat_tables(pq.read_table(path) for path in sorted((root / folder).glob("*/*.parquet"))).to_pydict()


def read_meta(root, name):
    """A JSON file of meta/, or the lines of a JSON Lines file."""
    text = (root / "meta" / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else json.loads(text)


def numpy_statistics(values):
    """Of each position on the last axis, in float64, without what is not finite."""
    values = np.array(values, dtype=np.float64)
    values = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
    values[~np.isfinite(values)] = np.nan
    moments = {name: getattr(np, f"nan{name}")(values, axis=0) for name in ("min", "max", "mean", "std")}
    return moments | {f"q{q:02}": np.nanquantile(values, q / 100, axis=0) for q in (1, 10, 50, 90, 99)}


def assert_statistics(found, values, has_count=True):
    """Order statistics must be NumPy's exactly, and sums within rounding. The stats.json of v2.1 has no counts."""
    assert list(found.get("count", [])) == ([len(values)] if has_count else [])
    for name, expected in numpy_statistics(values).items():
        tolerance = {"rtol": 1e-9, "atol": 1e-13} if name in ("mean", "std") else {"rtol": 0}
        np.testing.assert_allclose(found[name], expected, err_msg=name, **tolerance)
