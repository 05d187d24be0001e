"""`list`, `to_pandas` and the scores."""

import csv
import io
import json

import numpy as np
import pytest

import robospool
from support.command import convert, run
from support.plain_lerobot import make_lerobot

STATE = "observation.state"
SCORES = ["score.idle_share", "score.smoothness", "score.tracking_error", "score.nearest_distance"]


def take(number, length=100):
    """Three joints that follow their targets two steps late."""
    rng = np.random.default_rng(number)
    time = np.linspace(0, 1, length + 2)[:, None]
    path = np.sin(time * rng.uniform(4, 8, 3) + rng.uniform(0, 6, 3)) * [1, 2, 1.5]
    return {STATE: path[:-2].astype("f4"), "action": path[2:].astype("f4")}


def listed(path, *options):
    return json.loads(run("list", path, "--json", *options).stdout)


def column(rows, name):
    return [row[name] for row in rows]


def usual_range(values):
    return np.subtract(*np.quantile(values, [0.95, 0.05], axis=0, method="nearest"))


@pytest.fixture(scope="module")
def takes():
    takes = [take(number) for number in range(12)]
    takes[3] = {name: np.concatenate([values[:1].repeat(100, 0), values]) for name, values in takes[3].items()}
    takes[3]["action"][:98] = takes[3][STATE][0]
    takes[5][STATE] += np.random.default_rng(0).normal(0, 0.05, (100, 3)).astype("f4")
    takes[7][STATE][:, 1] += 1.5
    takes[9] = {name: values + np.float32(0.001) for name, values in takes[1].items()}
    return takes


@pytest.fixture(scope="module")
def source(takes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    return convert(make_lerobot(folder / "plain", takes, ("lift", "push")), folder / "source", "--to", "lerobot")


def test_scores_are_as_documented(takes, source):
    rows = listed(source)
    assert column(rows, "episode") == list(range(12)) and column(rows, "task") == ["lift", "push"] * 6
    assert column(rows, "length") == [len(one[STATE]) for one in takes]

    both = [np.hstack([one[STATE], one["action"]]).astype("f8") for one in takes]
    ranges = usual_range(np.concatenate(both))
    moves = [np.diff(one / ranges, axis=0) for one in both]
    smoothness = [1 - np.sqrt(((m[1:] - m[:-1]) ** 2).sum() / (2 * (m[1:] ** 2 + m[:-1] ** 2).sum())) for m in moves]
    np.testing.assert_allclose(column(rows, "score.smoothness"), smoothness, atol=1e-4)

    reached = usual_range(np.concatenate([one[STATE][2:] for one in takes]))
    errors = [np.sqrt((((one["action"][:-2] - one[STATE][2:]) / reached) ** 2).mean()) for one in takes]
    np.testing.assert_allclose(column(rows, "score.tracking_error"), errors, atol=1e-3)

    moments = np.linspace(0, 1, 16)
    paths = np.array([[np.interp(moments, np.linspace(0, 1, len(j)), j) for j in (b / ranges).T[:3]] for b in both])
    distances = np.sqrt(((paths[:, None] - paths) ** 2).mean((2, 3))) + np.diag([np.inf] * 12)
    np.testing.assert_allclose(column(rows, "score.nearest_distance"), distances.min(1), atol=1e-3)
    assert column(rows, "score.nearest_episode") == distances.argmin(1).tolist()

    idle = column(rows, "score.idle_share")
    assert idle.pop(3) == pytest.approx(0.5, abs=0.02) and max(idle) < 0.05
    assert "episode-idle" in rows[3]["findings"] and rows[0]["findings"] == []


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [
        ("score.idle_share > 0.3", [3]),
        ("score.smoothness < 0.7 and length < 200", [5]),
        ("score.tracking_error > 0.1", [7]),
        ("score.nearest_distance < 0.01", [1, 9]),
    ],
)
def test_where_tests_the_scores_that_are_listed(source, expression, chosen):
    everything = listed(source)
    assert listed(source, "--where", expression) == [everything[number] for number in chosen]
    view = robospool.open(source, where=expression)
    assert [episode.source_index for episode in view] == chosen and not view.episode_features


def test_a_mistaken_score_is_told_the_others(source):
    for name in ("score.idle", "idle_share"):
        assert "score.smoothness" in run("list", source, "--where", f"{name} > 0", status=2).stderr


def test_deltas_are_held_to_the_change_of_the_state(tmp_path):
    takes = [take(number) for number in range(8)]
    for one in takes:
        one["action"] = np.diff(one[STATE], axis=0, append=one[STATE][-1:]) * 20
    takes[2]["action"][:, 0] *= -1
    errors = column(listed(make_lerobot(tmp_path / "deltas", takes)), "score.tracking_error")
    assert errors.pop(2) > 3 * max(errors)


def test_a_score_that_no_episode_has(tmp_path):
    root = make_lerobot(tmp_path / "states", [{STATE: take(number)[STATE]} for number in range(2)])
    assert column(listed(root), "score.tracking_error") == [None, None]
    assert "no episode has" in run("list", root, "--where", "score.tracking_error < 1", status=2).stderr


def test_a_damaged_episode_is_a_row_with_a_finding(tmp_path):
    root = make_lerobot(tmp_path / "source", [take(number) for number in range(3)])
    (root / "data/chunk-000/episode_000001.parquet").unlink()
    rows = listed(root)
    assert "file-missing" in rows[1]["findings"] and [rows[1][name] for name in SCORES] == [None] * 4
    assert column(rows, "score.nearest_episode") == [2, None, 0]
    run("list", root, "--where", "score.idle_share < 1", status=3)


def test_near_copies_are_found_among_thousands(tmp_path):
    rng = np.random.default_rng(0)
    paths = rng.normal(size=(2400, 4, 20)).cumsum(1).astype("f4")
    paths[1200:] = paths[:1200] + rng.normal(0, 0.01, (1200, 4, 20))
    one = make_lerobot(tmp_path / "one", [{STATE: paths.reshape(-1, 20)}])
    cuts = [{"episode": 0, "start": 4 * i, "end": 4 * i + 4} for i in range(2400)]
    cuts[5]["end"] += 2
    lonely = robospool.open(one, edits=cuts, where="score.nearest_distance > 0.02", threads=3)
    assert sorted(lonely.lengths) == [4, 6]


TEXTS = ["=SUM(A1)", "+1", "-2 cups", "@home", "007", "1e5", "3/4", "May 3", "TRUE", "'=x", "#N/A"]
PLAIN = ["'tis", 'say "hi", then; go', "two\nlines", " padded\t", "a\r\nb", "杯子", "3 cups", "None"]


@pytest.fixture(scope="module")
def worded(tmp_path_factory):
    texts = TEXTS + PLAIN
    fields = [{"remark": text, "serial": 2**60 + i, "grade": i / 4} for i, text in enumerate(texts)]
    takes = [take(number, 10) for number in range(len(texts))]
    return make_lerobot(tmp_path_factory.mktemp("worded") / "source", takes, texts, fields)


def test_csv_marks_what_a_spreadsheet_would_change(worded):
    rows = list(csv.DictReader(io.StringIO(run("list", worded, "--csv").stdout)))
    expected = ["'" + text for text in TEXTS] + [text.strip().replace("\r", "") for text in PLAIN]
    assert column(rows, "task") == column(rows, "remark") == expected
    assert (rows[1]["serial"], rows[1]["grade"]) == (f"'{2**60 + 1}", "0.25")


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_listing_read_back_changes_nothing(worded, tmp_path, form):
    edits = tmp_path / f"edits.{form}"
    edits.write_text(run("list", worded, f"--{form}").stdout)
    assert listed(worded, "--edits", edits) == listed(worded)
    assert column(listed(worded), "remark") == TEXTS + PLAIN


def test_edited_cells_give_their_text(worded, tmp_path):
    rows = list(csv.DictReader(io.StringIO(run("list", worded, "--csv", "--episodes", "0:11").stdout)))
    with open(tmp_path / "edits.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"episode": 10 - number, "episode_digest": ""} for number, row in enumerate(rows))
    edited = listed(worded, "--edits", tmp_path / "edits.csv", "--episodes", "0:11")
    assert column(edited, "task") == column(edited, "remark") == TEXTS[::-1]


def test_numbers_stay_those_of_the_source(source, tmp_path):
    assert column(listed(source, "--episodes", "7,2,4", "--drop-episodes", "2"), "episode") == [7, 4]
    parted = convert(source, tmp_path / "parted", "--make-split", "val=8:")
    edits = tmp_path / "edits.csv"
    edits.write_text(run("list", parted, "--split", "val", "--episodes", "1", "--csv").stdout.replace("push", "wave"))
    assert column(listed(parted, "--split", "val", "--edits", edits), "task") == ["lift", "wave", "lift", "push"]
    assert "--split val" in run("list", parted, "--edits", edits, status=2).stderr


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize("options", [(), ("--quick",), ("--trim", "5:", "--episodes", "4,1")])
def test_a_listing_does_not_apply_to_renumbered_episodes(source, tmp_path, form, options):
    edits = tmp_path / f"edits.{form}"
    edits.write_text(run("list", source, f"--{form}", *options).stdout)
    assert len(listed(source, "--quick", "--edits", edits)) == 12
    fewer = convert(source, tmp_path / "fewer", "--drop-episodes", "0")
    assert "is not the one that this row was made for" in run("list", fewer, "--edits", edits, status=2).stderr


def test_a_frame_applies_only_to_its_own_episodes(source, tmp_path):
    pytest.importorskip("pandas")
    view = robospool.open(source, trim="5:", rename={"action": "command"})
    frame = view.to_pandas(quick=True).assign(grade=range(12))
    for same in (source, view):
        assert [episode.metadata["grade"] for episode in robospool.open(same, edits=frame)] == list(range(12))
    fewer = convert(source, tmp_path / "fewer", "--drop-episodes", "0")
    for other, edits in ((fewer, frame[:3]), (view, frame.assign(start=10))):
        with pytest.raises(robospool.UsageError, match="is not the one that this row was made for"):
            robospool.open(other, edits=edits)


def test_a_cut_in_a_listing_leaves_changing_tasks_alone(tmp_path):
    source = make_lerobot(tmp_path / "source", [take(0) | {"task_index": np.repeat([0, 1], 50)}], ["reach", "lift"])
    (row,) = listed(source, "--quick")

    def tasks(*rows):
        return [list(one["task"]) for one in robospool.open(source, edits=list(rows))]

    assert tasks(row | {"start": 10}) == [["reach"] * 40 + ["lift"] * 50]
    assert tasks(row | {"start": 60}) == [["lift"] * 40]
    assert tasks(row | {"end": 60}, row | {"start": 60, "task": "lift"}) == [["reach"] * 60, ["lift"] * 40]
    cuts = [{"episode": 0, "end": 70}, {"episode": 0, "start": 70}]
    assert tasks(*listed(source, "--quick", "--edits", json.dumps(cuts))) == tasks(*cuts)


def test_pieces_are_listed_with_their_steps(source, tmp_path):
    cuts = json.dumps([{"episode": 2, "end": 30, "task": "reach"}, {"episode": 2, "start": 30, "task": "grasp"}])
    edits = tmp_path / "edits.csv"
    edits.write_text(run("list", source, "--edits", cuts, "--where", "length == 70", "--csv").stdout)
    row = listed(source, "--edits", edits)[2]
    assert [row[name] for name in ("episode", "start", "end", "length", "task")] == [2, 30, 100, 70, "grasp"]


def test_the_table_and_quick(source):
    lines = run("list", source).stdout.splitlines()
    assert len(lines) == 14 and lines[5].split()[:2] == ["3", "200"] and "episode-idle" in lines[5]
    assert list(listed(source, "--quick")[0]) == ["episode", "length", "task", "episode_digest"]


def test_to_pandas_has_the_same_columns(source):
    pytest.importorskip("pandas")
    rows = listed(source, "--where", "length < 200")
    frame = robospool.open(source, where="length < 200").to_pandas()
    assert frame.to_dict("records") == [row | {"findings": " ".join(row["findings"])} for row in rows]
    assert list(robospool.open(source).to_pandas(quick=True)) == ["episode", "length", "task", "episode_digest"]
