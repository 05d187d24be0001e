import shutil

import pytest

from support.coded_pictures import FPS, declare, episode_of
from support.plain_lerobot import make_lerobot
from support.viewer import chromium


@pytest.fixture(scope="package")
def coded(tmp_path_factory):
    """Raw pictures, in a folder whose name a shell would choke on."""
    root = tmp_path_factory.mktemp("viewer") / "it's $(here) <b>"
    tasks = ["open the drawer", "<img src=x onerror=alert(1)> & <b>pour</b>"]
    make_lerobot(root, [episode_of(number, length) for number, length in enumerate([12, 30, 5, 9])], tasks, fps=FPS)
    declare(root, {"action": {"names": ["reach", "<i>lift</i>"]}})
    return root


@pytest.fixture(scope="package")
def tab():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser.new_context(viewport={"width": 1100, "height": 700}).new_page()


@pytest.fixture
def page(tab):
    """The one tab. A test fails if anything reaches its console as an error."""
    errors = []
    listeners = {
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "pageerror": lambda error: errors.append(error.stack),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
