"""The viewer in Chromium: how soon an episode shows, how smoothly it plays, and the list at DROID's size."""

import os
import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import Page

from harness import ROOT, Bench, print_table, print_target

sys.path.append(str(ROOT / "tests"))
from support.viewer import OTHER_HOST, chromium, serving  # noqa: E402

DROID_EPISODES = 92_233

# Each script does something as a user would, and times it inside the page up to the next frame that is drawn.
UNTIL = """const until = async (isReady) => {
  do await new Promise(requestAnimationFrame); while (!isReady());
  return performance.now();
};"""
OPEN = f"""async (episode) => {{ {UNTIL}
  const started = performance.now();
  location.hash = `#/episode/${{episode}}`;
  const isShown = () => document.title.startsWith(`Episode ${{episode}} `) && document.querySelector("[data-step='0']");
  return (await until(isShown)) - started;
}}"""
PLAY = f"""async (last) => {{ {UNTIL}
  const page = document.querySelector(".episode");
  const seen = new Set();
  document.querySelector("[aria-label=Play]").click();
  const started = await until(() => page.dataset.step !== "0");
  const ended = await until(() => seen.add(page.dataset.step).has(`${{last}}`));
  return (1000 * (seen.size - 1)) / (ended - started);
}}"""
CHANGE = f"""async ([label, value, type]) => {{ {UNTIL}
  const started = performance.now();
  Object.assign(document.querySelector(`[aria-label=${{label}}]`), {{ value }}).dispatchEvent(new Event(type));
  return (await until(() => true)) - started;
}}"""


def watch(page: Page, dataset: Path, steps: int, host: str, env: dict[str, str]) -> tuple[str, float, float]:
    """How the pictures came, the slowest first picture in milliseconds, and the steps shown in a second."""
    with serving(dataset, "--allow-host", OTHER_HOST, env=env) as address:
        page.goto(address.replace("127.0.0.1", host))
        page.wait_for_selector(".tiles")
        first_picture = max(page.evaluate(OPEN, episode) for episode in (1, 0))
        rate = page.evaluate(PLAY, steps - 1)
        assert page.locator(".fault:visible").count() == 0
        route = page.locator(".camera").first.get_attribute("data-route")
        page.goto("about:blank")
    return route, first_picture, rate


def browse(page: Page, dataset: Path, episodes: str, env: dict[str, str]) -> list[float]:
    started = time.perf_counter()
    with serving(dataset, "--episodes", episodes, env=env) as address:
        page.goto(address)
        page.wait_for_selector(".tiles")
        overview = time.perf_counter() - started
        page.wait_for_selector(".notice", state="detached", timeout=300_000)
        surveyed = time.perf_counter() - started
        page.goto(f"{address}#/episodes")
        page.wait_for_selector(".card")
        sorting = [page.evaluate(CHANGE, ["Order", order, "change"]) for order in ("longest", "task", "shortest")]
        searching = [page.evaluate(CHANGE, ["Search", text, "input"]) for text in ("t", "th", "the")]
        page.goto(f"{address}#/episodes?form=table")
        page.wait_for_selector("tbody tr")
        page.wait_for_selector(".notice", state="detached", timeout=600_000)
        scores = ("score.idle_share", "-score.smoothness", "score.nearest_distance")
        by_score = [page.evaluate(CHANGE, ["Order", order, "change"]) for order in scores]
        page.goto("about:blank")
    return [overview, surveyed, *map(statistics.median, (sorting, searching, by_score))]


def run(bench: Bench) -> None:
    steps, listed = (10, 400) if bench.quick else (160, DROID_EPISODES)
    env = os.environ | {"ROBOSPOOL_CACHE": str(bench.scratch("cache"))}
    h264 = bench.sample("ur5e", "--episodes", 2, "--steps", steps)
    cases = {
        "LeRobot, H.264": (h264, "127.0.0.1"),
        "LeRobot, AV1": (bench.made_by("convert", h264, "--codec", "av1"), "127.0.0.1"),
        "LeRobot, H.264, no secure context": (h264, OTHER_HOST),
        "RLDS, JPEG": (bench.made_by("convert", h264, "--to", "rlds"), "127.0.0.1"),
        "Arrow, raw": (bench.made_by("convert", h264, "--to", "hf", "--codec", "raw"), "127.0.0.1"),
    }
    small = bench.sample("droid", "--episodes", 200, "--steps", 4, "--picture-size", "32x48")
    repeats = ",".join(f"0:{min(200, listed - first)}" for first in range(0, listed, 200))
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        rows = [(name, *watch(page, dataset, steps, host, env)) for name, (dataset, host) in cases.items()]
        browsing = browse(page, small, repeats, env)

    header = ["Dataset", "Pictures come as", "First picture, ms", "Steps shown a second"]
    print_table("Four 480x640 cameras at 20 Hz, with no GPU", header, rows)
    print_target("Milliseconds to the first picture, at worst", max(row[2] for row in rows), at_most=1000)
    print_target("Steps shown a second, at worst", round(min(row[3] for row in rows)), at_least=20)
    header = ["Episodes", "Start to overview, s", "All surveyed, s", "Sorting, ms", "Searching, ms", "By a score, ms"]
    print_table("The list, over repeats of 200 short episodes", header, [(listed, *browsing)])
