"""One way to damage the sound LeRobot dataset for each fault, with what check and repair must make of it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.command import convert
from support.damaged_lerobot import (
    CAMERA,
    EVERY_STEP,
    LENGTHS,
    TABLE,
    VIDEO,
    cut,
    cut_footer,
    data_file,
    drop_rows,
    edit_column,
    edit_feature,
    edit_info,
    edit_json,
    edit_table,
    encode,
    picture_of,
    remux,
    set_cells,
    v2_data,
    v2_video,
    video_file,
)


def without(*episodes):
    return [(episode, step) for episode, step in EVERY_STEP if episode not in episodes]


@dataclass
class Case:
    damage: Callable
    code: str
    source: str = "v3"
    severity: str = "error"
    # Other codes that are causes in their own right.
    also: tuple = ()
    # What repair needs to be told.
    flags: tuple = ()
    # The steps of the sound dataset that the repaired one has.
    steps: list = field(default_factory=lambda: EVERY_STEP)
    # Where pictures must be coded again, because no run of packets holds just those steps.
    recodes: bool = False

    @property
    def name(self):
        return f"{self.code}-{self.damage.__name__}"

    def apply(self, sound, folder):
        root = shutil.copytree(sound[self.source], folder / "damaged")
        self.damage(root)
        return root


CASES = []


def case(code, **options):
    return lambda damage: CASES.append(Case(damage, code, **options))


# Files


@case("parquet-footer-missing")
def with_a_sound_sibling(root):
    cut_footer(data_file(root, 1))


@case("parquet-footer-missing")
def of_every_file(root):
    for path in (data_file(root, 0), data_file(root, 1), root / TABLE):
        cut_footer(path)


@case("parquet-footer-missing", source="stills")
def with_embedded_pictures(root):
    cut(data_file(root, 0), -20)


@case("parquet-footer-missing", steps=without(5))
def inside_the_last_row_group(root):
    cut_footer(data_file(root, 1))
    cut(data_file(root, 1), -30)


@case("parquet-footer-missing")
def with_many_pages_and_no_dictionaries(root):
    options = {"use_dictionary": False, "data_page_size": 1, "write_batch_size": 7, "compression": "zstd"}
    pq.write_table(pq.read_table(data_file(root, 1)), data_file(root, 1), data_page_version="2.0", **options)
    cut_footer(data_file(root, 1))


@case("recording-interrupted", also=("episode-metadata-missing",), steps=without(3, 4, 5))
def before_the_video_was_saved(root):
    drop_rows(root / TABLE, [2, 3, 4, 5])
    video_file(root, 1).unlink()


@case("file-missing", flags=("--drop-damaged",), steps=without(3, 4, 5))
def data(root):
    data_file(root, 1).unlink()


@case("file-missing", source="v2", flags=("--drop-damaged",), steps=without(1))
def video(root):
    v2_video(root, 1).unlink()


@case("file-placeholder", flags=("--drop-damaged",), steps=without(0, 1, 2))
def lfs_pointer(root):
    video_file(root, 0).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234\n")


@case("file-orphan")
def copy_of_a_data_file(root):
    shutil.copy(data_file(root, 0), data_file(root, 7))


@case("file-orphan", severity="warning")
def copy_of_a_video(root):
    shutil.copy(video_file(root, 0), video_file(root, 7))


@case("file-stray")
def copied_on_macos(root):
    for path in list(root.rglob("*.*")):
        path.with_name("._" + path.name).write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(4072))


@case("file-stray")
def hidden_folder_of_old_rows(root):
    shutil.copytree(root / "data/chunk-000", root / "data/.old")


@case("file-stray", source="v2")
def backup_among_the_rows(root):
    shutil.copy(v2_data(root, 0), v2_data(root, 0).with_suffix(".bak"))


@case("lerobot-metadata-invalid")
def byte_order_mark(root):
    (root / "meta/info.json").write_text("\ufeff" + (root / "meta/info.json").read_text())


@case("lerobot-metadata-invalid", source="v2")
def blank_line(root):
    (root / "meta/tasks.jsonl").write_text((root / "meta/tasks.jsonl").read_text() + "\n")


@case("lerobot-metadata-invalid")
def loose_numbers(root):
    edit_info(root, fps="10", total_episodes=6.0, chunks_size=0, data_files_size_in_mb=0, codebase_version=3.0)


@case("lerobot-metadata-invalid")
def loose_shapes(root):
    edit_feature(root, "action", shape=2)
    edit_feature(root, "observation.state", shape=["2"])
    edit_feature(root, "timestamp", shape=[])


@case("column-type-drift")
def fractions_declared_as_integers(root):
    edit_feature(root, "action", dtype="int64")


@case("feature-shape-mismatch")
def channels_called_rgb(root):
    edit_feature(root, CAMERA, names=["height", "width", "rgb"])


@case("layout-version-mismatch")
def v3_declared_as_v2(root):
    edit_info(root, codebase_version="v2.1")


@case("layout-version-mismatch", flags=("--layout", "v3.0"))
def both_layouts(root):
    other = convert(root, root.with_name("other"), "--to", "lerobot-v2.1")
    shutil.copytree(other, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("info.json", "robospool.json"))


@case("video-undecodable", steps=without(5))
def cut_short(root):
    cut(video_file(root, 1), -400)


@case("video-undecodable", source="v2", steps=without(2))
def without_its_index(root):
    remux(v2_video(root, 2))
    cut(v2_video(root, 2), v2_video(root, 2).read_bytes().rindex(b"moov") - 4)


# Episodes and rows


@case("info-totals-mismatch")
def counters_ahead(root):
    edit_info(root, total_frames=99, total_episodes=7)


@case("episode-metadata-missing")
def last_rows_still_buffered(root):
    drop_rows(root / TABLE, [4, 5])


@case("episode-metadata-missing")
def row_in_the_middle(root):
    drop_rows(root / TABLE, [2])


@case("episode-metadata-missing")
def whole_table(root):
    shutil.rmtree(root / "meta/episodes")


@case("episode-metadata-missing", source="v2")
def torn_last_line(root):
    cut(root / "meta/episodes.jsonl", -12)


@case("episode-length-mismatch")
def wrong_in_the_table(root):
    set_cells(root / TABLE, "length", {1: 17, 4: 0})


@case("episode-length-mismatch", flags=("--close-gaps",), steps=[s for s in EVERY_STEP if s != (0, 11)])
def last_row_lost(root):
    drop_rows(data_file(root, 0), [11])


@case("episode-range-wrong")
def restarts_in_each_file(root):
    for name in ("dataset_from_index", "dataset_to_index"):
        values = pq.read_table(root / TABLE)[name].to_pylist()
        set_cells(root / TABLE, name, {row: values[row] - sum(LENGTHS[:3]) for row in (3, 4, 5)})


@case("episode-file-pointer-wrong")
def at_a_rollover(root):
    set_cells(root / TABLE, "data/file_index", {3: 0})


@case("episode-file-pointer-wrong")
def columns_omitted(root):
    edit_table(root / TABLE, lambda t: t.select([n for n in t.column_names if not n.startswith(("data/", "videos/"))]))


@case("episode-file-pointer-wrong")
def no_template_for_videos(root):
    edit_info(root, video_path=None)


@case("episode-index-gap", steps=without(1))
def episode_deleted_by_hand(root):
    drop_rows(root / TABLE, [1])
    drop_rows(data_file(root, 0), range(12, 27))


@case("episode-index-gap")
def table_reversed(root):
    edit_table(root / TABLE, lambda table: table.take([5, 4, 3, 2, 1, 0]))


@case("row-index-broken")
def index_restarts_in_each_file(root):
    edit_column(data_file(root, 1), "index", lambda table: range(len(table["index"])))


@case("row-index-broken")
def frame_index_runs_on(root):
    edit_column(data_file(root, 0), "frame_index", lambda table: table["index"])


@case("row-index-broken", source="v2")
def file_renamed(root):
    edit_column(v2_data(root, 4), "episode_index", lambda table: [9] * LENGTHS[4])


@case("row-index-broken", flags=("--close-gaps",), steps=[s for s in EVERY_STEP if s != (5, 4)], recodes=True)
def row_lost_and_books_adjusted(root):
    drop_rows(data_file(root, 1), [27 + 4])
    edit_column(data_file(root, 1), "index", lambda table: range(38, 80))
    set_cells(root / TABLE, "length", {5: 15})
    set_cells(root / TABLE, "dataset_to_index", {5: 80})
    edit_info(root, total_frames=80)


@case("timestamp-off-grid")
def jitter(root):
    edit_column(data_file(root, 0), "timestamp", lambda t: [v + 0.004 * (i % 3) for i, v in enumerate(t["timestamp"])])


@case("timestamp-off-grid", source="v2")
def wall_clock(root):
    edit_column(v2_data(root, 3), "timestamp", lambda table: [500 + value for value in table["timestamp"]])


@case("timestamp-off-grid")
def wrong_fps(root):
    edit_info(root, fps=30)


# Video


@case("video-window-wrong")
def offset_carried_into_the_next_file(root):
    for name in (f"{VIDEO}/from_timestamp", f"{VIDEO}/to_timestamp"):
        values = pq.read_table(root / TABLE)[name].to_pylist()
        set_cells(root / TABLE, name, {row: values[row] + 3.8 for row in (3, 4, 5)})


@case("video-window-wrong")
def wrong_file(root):
    set_cells(root / TABLE, f"{VIDEO}/file_index", {3: 0})


@case("video-window-drift")
def summed_durations(root):
    set_cells(root / TABLE, f"{VIDEO}/from_timestamp", {2: 2.7004})


def encode_episode_2(root, steps):
    encode(v2_video(root, 2), [picture_of(2, step) for step in steps])


@case("video-frames-missing", source="v2", flags=("--drop-damaged",), steps=without(2))
def dropped(root):
    encode_episode_2(root, range(9))


@case(
    "video-frames-missing",
    source="v2",
    flags=("--trim-to-video",),
    steps=[(episode, step) for episode, step in EVERY_STEP if episode != 2 or step < 9],
)
def trimmed(root):
    encode_episode_2(root, range(9))


@case("video-frames-surplus", source="v2", severity="warning")
def tail_of_a_discarded_take(root):
    encode_episode_2(root, range(16))


@case("video-cut-shifted", source="v2", severity="warning", recodes=True)
def copied_from_between_key_frames(root):
    pictures = [picture_of(1, 14)] * 3 + [picture_of(2, step) for step in range(LENGTHS[2])]
    encode(v2_video(root, 2), pictures, "-g", 30, "-sc_threshold", 0, "-bf", 0)
    remux(v2_video(root, 2), before=("-ss", 0.3))


@case("video-timeline-irregular")
def pause_in_the_timeline(root):
    remux(video_file(root, 1), "-bsf:v", "setts=ts=TS+gte(N\\,35)*0.03/TB")


# Schema


@case("feature-shape-mismatch")
def wrong_resolution(root):
    edit_feature(root, CAMERA, shape=[480, 640, 3])


@case("feature-shape-mismatch")
def wrong_length(root):
    edit_feature(root, "action", shape=[7])


@case("feature-shape-mismatch")
def camera_without_names(root):
    edit_feature(root, CAMERA, names=None)


@case("feature-metadata-differs", severity="warning")
def codec_as_an_mp4_tag(root):
    edit_json(root / "meta/info.json", lambda info: info["features"][CAMERA]["info"].update({"video.codec": "avc1"}))


@case("column-type-drift", source="v2")
def doubles_in_one_file(root):
    edit_column(v2_data(root, 3), "action", lambda table: table["action"], pa.list_(pa.float64()))


@case("column-type-drift")
def scalar_as_a_list(root):
    edit_column(data_file(root, 1), "task_index", lambda t: [[v] for v in t["task_index"]], pa.list_(pa.int64()))


@case("column-type-drift", flags=("--drop", "extra"))
def column_in_only_one_file(root):
    edit_table(data_file(root, 1), lambda table: table.append_column("extra", table["index"]))


@case("hf-image-type-lost", source="stills", severity="warning")
def rewritten_without_metadata(root):
    edit_table(data_file(root, 0), lambda table: table.replace_schema_metadata(None))


@case("hf-feature-type-too-new", source="v2", severity="warning")
def list_in_v2(root):
    def as_list(table):
        return table.replace_schema_metadata(
            {"huggingface": table.schema.metadata[b"huggingface"].replace(b'"Sequence"', b'"List"')}
        )

    edit_table(v2_data(root, 0), as_list)


@case("value-not-finite", flags=("--not-finite", "interpolate"))
def interpolated(root):
    set_cells(data_file(root, 0), "observation.state", {3: [np.nan, 1.5], 4: [np.inf, np.nan]})


@case("value-not-finite", flags=("--not-finite", "drop"), steps=without(1))
def episode_dropped(root):
    set_cells(data_file(root, 0), "action", {12: [np.nan, 0]})


# Tasks


@case("task-index-dangling")
def table_of_an_older_revision(root):
    drop_rows(root / "meta/tasks.parquet", [2])
    edit_info(root, total_tasks=2)


@case("task-table-irregular")
def out_of_order(root):
    edit_table(root / "meta/tasks.parquet", lambda table: table.take([2, 0, 1]))


@case("task-table-irregular")
def text_is_not_the_index(root):
    edit_table(root / "meta/tasks.parquet", lambda table: table.replace_schema_metadata(None))


@case("task-text-conflict", flags=("--tasks-from", "rows"))
def list_reworded(root):
    set_cells(root / TABLE, "tasks", {1: ["shove; $(echo it)"]})


@case("task-text-conflict", flags=("--tasks-from", "episodes"))
def rows_mislabelled(root):
    set_cells(data_file(root, 0), "task_index", dict.fromkeys(range(12), 2))


# Statistics


@case("stats-stale")
def of_other_data(root):
    edit_json(root / "meta/stats.json", lambda stats: stats["action"].update(mean=[0, 0]))


@case("stats-stale")
def absent(root):
    (root / "meta/stats.json").unlink()


@case("stats-stale", source="v2")
def of_one_episode(root):
    path = root / "meta/episodes_stats.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines[2]["stats"] = lines[3]["stats"]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@case("stats-quantiles-averaged", severity="warning")
def mean_of_the_episodes(root):
    table = pq.read_table(root / TABLE).to_pydict()
    means = {name: list(np.average(table[f"stats/action/{name}"], axis=0, weights=LENGTHS)) for name in ("q01", "q99")}
    edit_json(root / "meta/stats.json", lambda stats: stats["action"].update(means))


@case("stats-image-std-collapsed", severity="warning")
def squared_in_8_bits(root):
    zero = [[[0.0]]] * 3
    set_cells(root / TABLE, f"stats/{CAMERA}/std", dict.fromkeys(range(6), zero))
    edit_json(root / "meta/stats.json", lambda stats: stats[CAMERA].update(std=zero))
