"""Starts `robospool view`, and a browser to look at it. The benchmark uses these too."""

import json
import os
import shutil
import signal
import subprocess
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.command import COMMAND

# It leads to this machine, but a browser does not take it for a secure context.
OTHER_HOST = "viewer.test"

expect.set_options(timeout=30_000)


@contextmanager
def serving(dataset, *options, **popen):
    """The viewer's address. It must stop cleanly on Ctrl-C."""
    command = [COMMAND, "view", dataset, "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://"), server.stderr.read()
            yield address
        finally:
            server.send_signal(signal.SIGINT)
            messages = server.communicate(timeout=60)[1]
        assert server.returncode == 0, messages


@contextmanager
def chromium():
    """The system's own, which has the video codecs that Playwright's download lacks. It can reach this machine only."""
    program = shutil.which("chromium")
    assert program, "no chromium: run tools/system-packages.sh chromium"
    rules = f"--host-resolver-rules=MAP {OTHER_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=[rules, "--no-proxy-server", "--disable-gpu"]
        )
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def showing(page, dataset, place="", *options, host="127.0.0.1"):
    with serving(dataset, *options) as address:
        page.goto(address.replace("127.0.0.1", host) + place)
        yield address
        page.goto("about:blank")


def wait_for_step(page, step):
    expect(page.locator(".episode")).to_have_attribute("data-step", str(step))


def seek(page, step):
    page.get_by_label("Step", exact=True).fill(str(step))
    wait_for_step(page, step)


def mark(page, episode, *actions):
    """Opens the episode. A number seeks, a letter is a key, and a pair is a field's key and its text."""
    page.evaluate(f"location.hash = '#/episode/{episode}'")
    expect(page.locator(".episode[data-step] h1")).to_have_text(f"Episode {episode}")
    for action in actions:
        if isinstance(action, int):
            seek(page, action)
        elif isinstance(action, str):
            page.keyboard.press(action)
        else:
            page.keyboard.press(action[0])
            page.keyboard.insert_text(action[1])
            page.keyboard.press("Enter")
    expect(page.locator(".apply")).to_have_attribute("aria-busy", "false")


def shown_command(page):
    page.locator(".apply").click()
    command = page.get_by_label("Command").input_value()
    page.keyboard.press("Escape")
    return command


def run_in_shell(command):
    path = {"PATH": f"{COMMAND.parent}:/bin"}
    return subprocess.run(["sh", "-c", command], env=os.environ | path, capture_output=True, text=True, check=False)


def ask_marks(address, changes=None):
    """As the page does: the marks, after any changes."""
    body = None if changes is None else json.dumps(changes).encode()
    request = urllib.request.Request(address + "api/marks", body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def set_rows(address, rows):
    """Gives episodes without marks these rows, by their numbers."""
    return ask_marks(address, [{"episode": number, "before": [], "after": own} for number, own in rows.items()])
