"""Marks: made in Chromium or sent as the page sends them, kept in an edit list, and applied by the shown command."""

import csv
import shutil
import urllib.error
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import robospool
from support.coded_pictures import episode_of
from support.command import convert, run
from support.files import digests
from support.plain_lerobot import make_lerobot
from support.viewer import ask_marks, mark, run_in_shell, seek, serving, set_rows, showing, shown_command

MARKUP = '<img src=x onerror=alert(1)>, "pour" ½'
FORMULA = '=HYPERLINK("x";1)'
DROP = [{"drop": "true"}]


def make(root, lengths=(12, 30, 5, 9), numbers=range(9), **more):
    episodes = [episode_of(number, length, cameras=()) for number, length in zip(numbers, lengths, strict=False)]
    return make_lerobot(root, episodes, **more)


@pytest.fixture
def source(tmp_path):
    return make(tmp_path / "it's $(here)")


def written(folder):
    """Each episode of the copy: the one that it came from, its first step and its end there."""
    firsts = [(int(episode["action"][0, 0]), len(episode)) for episode in robospool.open(folder)]
    return [(first // 100, first % 100, first % 100 + length) for first, length in firsts]


def apply(command, source):
    result = run_in_shell(command)
    assert result.returncode == 0, result.stderr
    return source.with_name(source.name + "-reviewed")


def rows_in(file):
    with open(file, encoding="utf-8-sig", newline="") as lines:
        return [
            {key: cell for key, cell in row.items() if cell and key != "episode_digest"}
            for row in csv.DictReader(lines)
        ]


def test_what_is_marked_from_the_keyboard_outlasts_a_restart_and_is_applied(page, source):
    before = digests(source)
    with showing(page, source, "#/episodes") as address:
        mark(page, 0, "y", ("c", FORMULA))
        mark(page, 1, 3, "i", 26, "o", 10, "s", "f", ("t", MARKUP), 4, "y", ("t", FORMULA), ("c", "007"))
        mark(page, 2, 2, "s", "x")
        file = ask_marks(address)["file"]
    assert rows_in(file)[:3] == [
        {"episode": "0", "success": "true", "note": "'" + FORMULA},
        {"episode": "1", "start": "3", "end": "10", "task": "'" + FORMULA, "success": "true", "note": "'007"},
        {"episode": "1", "start": "10", "end": "27", "task": MARKUP, "success": "false"},
    ]

    with showing(page, source, "#/episode/1?step=12"):
        expect(page.get_by_label("Task", exact=True)).to_have_value(MARKUP)
        expect(page.get_by_label("Failure")).to_have_attribute("aria-pressed", "true")
        expect(page.locator(".band i")).to_have_text([f"✓ {FORMULA}", f"✕ {MARKUP}"])
        assert page.locator("main img").count() == 0
        page.keyboard.press("Escape")
        page.get_by_label("Filter").select_option("marked")
        expect(page.locator(".card .chips")).to_have_text(["successnote", "successfailuresplittasknote", "dropped"])
        page.context.grant_permissions(["clipboard-read"])
        page.get_by_role("button", name="Apply 3 marked").click()
        page.get_by_role("button", name="Copy command").click()
        copy = apply(page.evaluate("navigator.clipboard.readText()"), source)

    assert written(copy) == [(0, 0, 12), (1, 3, 10), (1, 10, 27), (3, 0, 9)]
    episodes = list(robospool.open(copy))
    assert [set(episode["task"]) for episode in episodes] == [{"do it"}, {FORMULA}, {MARKUP}, {"do it"}]
    assert [episode.metadata["success"] for episode in episodes] == [True, True, False, None]
    assert [episode.metadata["note"] for episode in episodes][:2] == [FORMULA, "007"]
    assert digests(source) == before


def test_cuts_can_be_moved_joined_removed_and_undone(page, source):
    def pieces():
        return [(row.get("start"), row.get("end")) for _, rows in ask_marks(address)["episodes"] for row in rows]

    with showing(page, source) as address:
        mark(page, 1, 5, "o", 10, "i", 19, "o", 15, "s", 2, "i")
        assert pieces() == [("2", "6"), ("10", "15"), ("15", "20")]
        mark(page, 1, 15, "s", 3, "d", "x", "x")
        assert pieces() == [("10", "20")]
        page.reload()
        mark(page, 1, "u", "u", "Control+z", "u", "Shift+U")
        assert pieces() == [("2", "6"), ("10", "20")]
        page.locator(".apply").click()
        page.get_by_role("button", name="Clear all").click()
        expect(page.locator(".apply")).to_be_hidden()
        assert pieces() == []
        mark(page, 1, "u", 3, "d", 0, "i", 29, "o")
        assert pieces() == []


def test_typing_marks_nothing_but_its_text_and_is_saved_on_leaving(page, source):
    with showing(page, source) as address:
        mark(page, 0, "t", *"fix", "Escape", "c", *"six")
        mark(page, 1)
        assert ask_marks(address)["episodes"] == [[0, [{"note": "six"}]]]


def test_two_tabs_and_two_viewers_lose_no_mark(page, source):
    with showing(page, source) as address, serving(source, "--episodes", "1:") as other_viewer:
        other_tab = page.context.new_page()
        other_tab.goto(address + "#/episode/0")
        mark(other_tab, 0)
        mark(page, 0, "y")
        expect(other_tab.get_by_label("Success")).to_have_attribute("aria-pressed", "true")
        mark(other_tab, 0, ("c", "good"))
        other_tab.close()
        expect(page.get_by_label("Note")).to_have_value("good")

        mark(page, 1)
        set_rows(other_viewer, {1: [{"end": "20"}]})
        assert not set_rows(address, {2: DROP, 1: DROP})["is_saved"]
        mark(page, 0, "u")
        expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
        assert ask_marks(address)["episodes"] == [[0, [{"note": "good", "success": "true"}]], [1, [{"end": "20"}]]]


def test_a_mark_that_cannot_be_saved_says_so(page, source, tmp_path):
    with showing(page, source, "", "--marks", tmp_path / "folder/marks.csv"):
        mark(page, 0)
        (tmp_path / "folder").touch()
        mark(page, 0, "y")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
        expect(page.get_by_label("Success")).to_have_attribute("aria-pressed", "false")


def test_where_the_steps_on_view_are_not_the_stored_ones_it_labels_and_does_not_cut(page, source):
    with showing(page, source, "", "--trim", "2:"):
        mark(page, 1, 4, "s", "y")
        expect(page.get_by_role("alert")).to_contain_text("View without --trim to cut")
        copy = apply(shown_command(page), source)
    assert written(copy) == [(0, 2, 12), (1, 2, 30), (2, 2, 5), (3, 2, 9)]
    assert robospool.open(copy)[1].metadata["success"]


HALVES = [{"start": "0", "end": "3", "success": "true"}, {"start": "3", "end": "9", "note": "1"}]


@pytest.mark.parametrize(
    ("options", "rows", "expected"),
    [
        (["--episodes=-3:", "--drop-episodes=-3", "--task", "it's `new`"], {4: DROP}, [(3, 0, 9)]),
        (["--split", "train[1:]", "--where", "length > 5"], {0: DROP}, [(3, 0, 9), (0, 0, 12)]),
        (["--split", "train[2:]", "--where", "length > 5"], {1: HALVES}, [(3, 0, 3), (3, 3, 9), (0, 0, 12)]),
        (["--where", "length < 10"], {3: [{"note": "x"}], 1: HALVES}, [(2, 0, 5), (3, 0, 9)]),
        (["--dedup"], {0: DROP}, [(1, 0, 30), (2, 0, 5), (3, 0, 9)]),
        (["--episodes", "3,2", "--keep", "action"], {3: HALVES}, [(3, 0, 3), (3, 3, 9), (2, 0, 5)]),
        (["--make-split", "val=0,3", "--split", "train"], {1: DROP}, [(2, 0, 5), (0, 0, 12)]),
    ],
)
def test_the_command_writes_the_episodes_on_view_as_they_are_marked(tmp_path, options, rows, expected):
    source = make(tmp_path / "data", (12, 30, 5, 9, 12), (0, 1, 2, 3, 0))
    with serving(source, *options) as address:
        copy = apply(set_rows(address, rows)["command"], source)
    assert written(copy) == expected
    if expected[0] == (3, 0, 3):
        assert [robospool.open(copy)[0].metadata["success"], robospool.open(copy)[1].metadata["note"]] == [True, "1"]


def test_each_split_has_its_own_marks_which_fit_no_other(source, tmp_path):
    parts = convert(source, tmp_path / "parts", "--to", "rlds", "--make-split", "val=1,3")
    with serving(parts, "--split", "val") as address:
        report = set_rows(address, {1: [{"end": "4"}]})
    assert written(apply(report["command"], parts)) == [(1, 0, 30), (3, 0, 4)]
    refusal = run("convert", parts, "-o", tmp_path / "out", "--edits", report["file"], status=2)
    assert "episode 1 is not the one that this row was made for" in refusal.stderr
    shutil.rmtree(tmp_path / "parts-reviewed")
    with serving(parts) as address:
        assert ask_marks(address)["episodes"] == []
        assert written(apply(set_rows(address, {2: DROP})["command"], parts)) == [(0, 0, 12), (2, 0, 5), (3, 0, 9)]


def test_marks_never_reach_other_episodes_of_a_dataset_that_has_changed(tmp_path):
    source = make(tmp_path / "data", (9, 9, 9, 9))
    with serving(source) as address:
        report = set_rows(address, {0: [{"success": "true"}], 2: DROP, 3: DROP})
    shutil.rmtree(source)
    make(source, (9,) * 5)
    assert [number for number, *_ in written(apply(report["command"], source))] == [0, 1, 4]

    shutil.rmtree(source)
    make(source, (9, 9, 9), (0, 2, 3))
    assert "line 3: episode 2 is not the one" in run_in_shell(report["command"] + " --overwrite").stderr
    assert "line 3" in run("view", source, "--port", 0, "--marks", report["file"], status=2).stderr
    with serving(source) as address:
        now = ask_marks(address)
    assert now["episodes"] == [[0, [{"success": "true"}]]]
    assert "2 episodes no longer apply" in now["notice"]
    assert len(rows_in(now["notice"].split(" is ")[-1])) == 3


def test_episodes_without_numbers_are_told_apart_by_their_pictures(tmp_path):
    def pictures(numbers):
        return [episode_of(number, 3) | {"action": np.zeros((3, 2), np.float32)} for number in numbers]

    with serving(make_lerobot(tmp_path / "a", pictures([0, 1]))) as address:
        file = set_rows(address, {1: DROP})["file"]
    assert len(robospool.open(make_lerobot(tmp_path / "b", pictures([2, 1])), edits=file)) == 1
    with pytest.raises(robospool.Error, match="not the one"):
        robospool.open(make_lerobot(tmp_path / "c", pictures([1, 0])), edits=file)


def test_marks_add_to_a_list_of_the_users(page, source, tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("Episode;start;end;drop;operator\n1;0.5s;-5;;ann\n2;;;yes;\n")
    with showing(page, source, "#/episode/1", "--marks", file):
        expect(page.locator(".band i")).to_have_attribute("title", "steps 5 to 24")
        seek(page, 20)
        mark(page, 1, "s")
        copy = apply(shown_command(page), source)
    assert written(copy) == [(0, 0, 12), (1, 5, 20), (1, 20, 25), (3, 0, 9)]
    assert [episode.metadata["operator"] for episode in robospool.open(copy)][1:3] == ["ann", "ann"]


def test_a_label_does_not_take_the_name_of_a_step_feature(page, tmp_path):
    source = make_lerobot(tmp_path / "data", [episode_of(0, 4, cameras=()) | {"success": np.zeros(4, bool)}])
    with showing(page, source):
        mark(page, 0, "y")
        (episode,) = robospool.open(apply(shown_command(page), source))
    assert (episode.metadata["episode_success"], episode["success"].any()) == (True, False)


def test_what_would_change_the_dataset_or_not_apply_is_refused(source, tmp_path):
    (tmp_path / "link").symlink_to(source / "meta")
    for file, cause in [
        (source / "m.csv", "inside"),
        (tmp_path / "link/m.csv", "inside"),
        (tmp_path / "m.json", ".csv"),
    ]:
        assert cause in run("view", source, "--port", 0, "--marks", file, status=2).stderr
    with serving(source) as address:
        for rows in ({4: DROP}, {2: [{"end": "6"}]}, {2: [{"start": "3", "end": "3"}]}, {0: [{"drop": "soon"}]}):
            with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
                set_rows(address, rows)
            refusal.value.close()
        assert not Path(ask_marks(address)["file"]).exists()
    with serving(source, "--edits", '[{"episode": 0, "end": 3}]') as address:
        assert "give it as --marks" in ask_marks(address)["refusals"]["all"]
