"""An episode's plots and bands, and the list's table, scores and flags."""

import csv
import json
import re
import urllib.request

import numpy as np
import pytest
from playwright.sync_api import expect

from support.coded_pictures import declare, episode_of
from support.command import run
from support.labelled import ENDS, NAMES, STARTS, make_labelled
from support.plain_lerobot import make_lerobot
from support.robot_recordings import Log
from support.viewer import seek, serving, showing, wait_for_step

STATE = "observation.state"


def fetch(address, route):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}api/{route}") as reply:
        return reply.read()


def walks(count, width, length=101):
    """The state follows the action two steps later."""
    actions = np.random.default_rng(0).normal(size=(count, length, width)).cumsum(axis=1).astype(np.float32)
    return [{"action": each, STATE: each[np.maximum(np.arange(length) - 2, 0)]} for each in actions]


def values(page, selector):
    return page.eval_on_selector_all(selector, "(outputs) => outputs.map((output) => Number(output.title))")


def test_each_action_lies_over_the_state_that_modality_json_gives_it(page, tmp_path):
    episodes = walks(4, 5)
    source = make_lerobot(tmp_path / "data", episodes, fps=10)
    parts = {"action": {"arm": (0, 3), "hand": (3, 5)}, "state": {"hand": (0, 2), "arm": (2, 5)}}
    modality = {side: {name: {"start": a, "end": b} for name, (a, b) in own.items()} for side, own in parts.items()}
    (source / "meta/modality.json").write_text(json.dumps(modality))
    with showing(page, source, "#/episode/1?step=40"):
        expect(page.locator(".lanes summary b")).to_have_text(["arm", "hand"])
        expect(page.locator("output.state").last).to_have_attribute("title", re.compile("."))
        wait_for_step(page, 40)
        assert values(page, "output.action") == episodes[1]["action"][40].tolist()
        assert values(page, "output.state") == episodes[1][STATE][40, [2, 3, 4, 0, 1]].tolist()


def test_joints_are_paired_by_name_and_the_axis_zooms(page, tmp_path):
    episodes = walks(7, 3)
    source = make_lerobot(tmp_path / "data", episodes, tasks=["a", "b"], fps=10)
    declare(source, {"action": {"names": ["<b>x", "y", "grip"]}, STATE: {"names": ["y", "<b>x", "z"]}})
    with showing(page, source, "#/episode/0?step=50"):
        expect(page.locator(".lane .label")).to_have_text(["<b>x", "y", "grip", "z"])
        expect(page.locator(".zoom")).to_have_text("3 others")
        assert values(page, "output.state") == episodes[0][STATE][50, [1, 0, 2]].tolist()
        expect(page.locator(".ticks span").last).to_have_text("10 s")
        page.keyboard.press("]")
        page.keyboard.press("]")
        expect(page.locator(".ticks span").first).to_have_text(re.compile("^(3[.].|4) s"))
        chart = page.locator(".chart").first
        chart.click(position={"x": 0.9 * chart.bounding_box()["width"], "y": 20})
        wait_for_step(page, 60)
        seek(page, 5)
        expect(page.locator(".ticks span").first).to_have_text("0 s")


def test_the_envelope_holds_the_middle_of_the_other_episodes(tmp_path):
    episodes = walks(22, 2, length=201)
    with serving(make_lerobot(tmp_path / "data", episodes)) as address:
        found = np.frombuffer(fetch(address, "envelope?feature=0&others=" + ",".join(map(str, range(1, 22)))))
    others = np.stack([episode["action"][::2] for episode in episodes[1:]])
    np.testing.assert_allclose(
        found.reshape(101, 2, 2), np.moveaxis(np.percentile(others, [10, 90], axis=0), 0, -1), 1e-6
    )


@pytest.mark.parametrize("kept", ["dense_*", "sub_tasks", "language_persistent", "*"])
def test_subtasks_are_a_band_however_they_are_stored(tmp_path, kept):
    with serving(make_labelled(tmp_path), "--keep", kept) as address:
        bands = json.loads(fetch(address, "episode?episode=0"))["bands"]
    spans = [list(span) for span in zip(STARTS, ENDS, NAMES, strict=True)]
    assert [band["spans"] for band in bands if band["name"] not in ("plan", "note_events")] == [spans]


def test_changing_tasks_and_findings_are_bands(page, tmp_path):
    episodes = walks(3, 2)
    episodes[0]["task_index"] = np.repeat([0, 1], [30, 71])
    episodes[0]["action"][70, 1] = np.nan
    with showing(page, make_lerobot(tmp_path / "data", episodes, tasks=["<i>reach", "lift"]), "#/episode/0"):
        expect(page.locator(".band").first.locator("i")).to_have_text(["<i>reach", "lift"])
        expect(page.locator(".band i[title*='steps 70 to 70']").first).to_have_text("action")


def test_each_episode_has_the_band_of_its_own_stall(page, tmp_path):
    episodes = walks(7, 4)
    stalls = {1: (20, 50), 4: (55, 90)}
    for number, (first, end) in stalls.items():
        episodes[number][STATE][first:end] = episodes[number][STATE][first]
    with serving(make_lerobot(tmp_path / "data", episodes, fps=10), "--episodes", "4,1,0") as address:
        for number, (first, end) in stalls.items():
            page.goto(f"{address}#/episode/{number}")
            expect(page.locator(f".band i[title*='steps {first} to {end - 1}']")).to_have_text(STATE)
        page.goto("about:blank")


def test_the_table_sorts_by_the_scores_of_list(page, tmp_path):
    episodes = walks(5, 3)
    for episode, idle in zip(episodes, [20, 60, 0, 40, 10], strict=True):
        for series in episode.values():
            series[:idle] = series[idle]
    source = make_lerobot(tmp_path / "data", episodes)
    listed = list(csv.DictReader(run("list", source, "--csv").stdout.removeprefix("\ufeff").splitlines()))
    with showing(page, source, "#/episodes"):
        page.get_by_label("Form").select_option("table")
        page.get_by_role("button", name="Idle share").click()
        expect(page.locator("tbody th")).to_have_text(["1", "3", "0", "4", "2"])
        page.get_by_label("Order").select_option("score.smoothness")
        listed.sort(key=lambda row: float(row["score.smoothness"]))
        expect(page.locator("tbody th")).to_have_text([row["episode"] for row in listed])
        shown = page.locator("tbody td.figure:nth-of-type(5)").all_inner_texts()
        assert list(map(float, shown)) == pytest.approx([float(row["score.smoothness"]) for row in listed], abs=1e-3)
        page.locator("tbody th a").first.click()
        expect(page.locator("h1")).to_have_text(f"Episode {listed[0]['episode']}")
        page.keyboard.press("n")
        expect(page.locator("h1")).to_have_text(f"Episode {listed[1]['episode']}")


def test_the_list_flags_takes_whose_thumbnails_show_nothing(page, tmp_path):
    episodes = [episode_of(number, 9, cameras=["front"]) for number in range(4)]
    cameras = [episode["observation.images.front"] for episode in episodes]
    cameras[1][:] = np.random.default_rng(0).integers(0, 8, cameras[1].shape)
    cameras[3][2:] = 200
    with showing(page, make_lerobot(tmp_path / "data", episodes), "#/episodes"):
        expect(page.locator(".card canvas[width='0']")).to_have_count(0)
        flagged = page.locator(".card", has=page.locator(".flag[title*=': front']"))
        expect(flagged.locator(".flag")).to_contain_text(["black: front", "partly blank: front"])
        expect(flagged.locator("b")).to_have_text(["1", "3"])


def test_a_logs_overview_has_the_timing_of_each_topic(page, tmp_path):
    log = Log()
    for step in [*range(50), *range(74, 100)]:
        log.joints("/joint_states", step / 50, {"elbow": step}, stamp=step / 50 - 0.03)
    with showing(page, log.write(tmp_path / "bag")):
        cells = page.locator(".topics tr", has_text="/joint_states").locator("td")
        expect(cells).to_contain_text(["/joint_states", "JointState", "76", "50 Hz", "500 ms", "25 periods", "-30 ms"])
