"""What needs no browser: the server's guards, what it sends, and the contact sheet."""

import http.client
import json
import struct
import time
from urllib.parse import urlsplit

import numpy as np
import PIL.Image
import pytest

from support.coded_pictures import numbers_in
from support.command import convert, run
from support.viewer import serving


def ask(address, path, method="GET", body=None, **headers):
    """`path` follows the address's own."""
    path = urlsplit(address).path.removesuffix("/") + path
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def pieces(bundle):
    while bundle:
        end = 5 + struct.unpack_from(">I", bundle, 1)[0]
        yield bundle[5:end]
        bundle = bundle[end:]


@pytest.fixture(scope="module")
def address(coded):
    with serving(coded, "--allow-host", "lab.example") as address:
        yield address


def test_it_listens_on_loopback_and_keeps_its_port_to_itself(address, coded):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert "cannot listen" in run("view", coded, "--port", urlsplit(address).port, status=3).stderr


def test_nothing_is_served_without_the_token(address):
    origin, token, _ = address.rsplit("/", 2)
    assert len(bytes.fromhex(token)) == 16
    others = ["", token[:-1], token + "0", token[:-1] + "01"[token[-1] == "0"], "01"[token[0] == "0"] + token[1:]]
    for path in ("/", "/main.js", "/api/dataset", "/api/findings", "/api/stills?episode=0&feature=1&first=0&count=1"):
        assert ask(address, path)[0] == 200
        for other in others:
            status, body = ask(f"{origin}/{other}", path)
            assert (status, token.encode() in body) == (403, False)


def test_marks_are_behind_the_token(address):
    origin, token, _ = address.rsplit("/", 2)
    body = json.dumps([{"episode": 1, "before": [], "after": [{"drop": "true"}]}])
    assert ask(f"{origin}/{token[::-1]}", "/api/marks", "POST", body)[0] == 403
    assert ask(address, "/api/marks", "POST", body, Sec_Fetch_Site="cross-site")[0] == 403
    assert ask(address, "/api/marks", "POST", body, Host="other.example")[0] == 403
    assert json.loads(ask(address, "/api/marks")[1])["episodes"] == []


def test_each_start_has_its_own_token(address, coded):
    with serving(coded) as other:
        assert urlsplit(other).path != urlsplit(address).path


def test_only_our_own_host_names_are_answered(address):
    for host in ("localhost:9000", "127.0.0.1", "[::1]:1", "LAB.example:80"):
        assert ask(address, "/api/dataset", Host=host)[0] == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", ""):
        assert ask(address, "/api/dataset", Host=host)[0] == 403


def test_other_sites_may_link_but_not_read(address):
    assert ask(address, "/", Sec_Fetch_Site="cross-site")[0] == 200
    assert ask(address, "/api/dataset", Sec_Fetch_Site="cross-site")[0] == 403


def test_it_changes_only_marks_and_serves_no_file(address, coded):
    assert ask(address, "/api/dataset", "POST")[0] == 405
    assert ask(address, "/api/marks", "DELETE")[0] == 405
    for path in ("/meta/info.json", "/../meta/info.json", f"/{coded.parent}", "/api/", "/api/file"):
        assert ask(address, path)[0] == 404
    assert ask(address, "/main.js", Range="bytes=100-99999999") == ask(address, "/main.js")


@pytest.mark.parametrize(
    "query",
    [
        "episode?episode=4",
        "episode?episode=-1",
        "episode",
        "camera?episode=0&feature=0",
        "camera?episode=0&feature=99",
        "stills?episode=0&feature=1&first=0&count=17",
        "packets?episode=0&feature=1&first=0&count=1",
        "numbers?episode=0&feature=1&first=0&count=1",
        "numbers?episode=0&feature=0&first=0&count=99999999999999999999",
        "texts?episode=0&feature=1&first=0&count=1",
        "thumbnail?episode=0&feature=0&percent=50",
        "summaries?episodes=0&tasks=0&prefer=1,4",
        "envelope?feature=0&others=1,4",
        "envelope?feature=1&others=1",
    ],
)
def test_a_request_out_of_bounds_is_refused(address, query):
    assert ask(address, f"/api/{query}")[0] == 400


@pytest.mark.parametrize(
    ("route", "options", "files"),
    [("stills", "--to rlds --codec jpeg", "*.tfrecord*"), ("packets", "--to lerobot --codec h264", "*.mp4")],
)
def test_stored_bytes_are_sent_as_they_are(coded, tmp_path, route, options, files):
    dataset = convert(coded, tmp_path / "data", *options.split())
    stored = b"".join(file.read_bytes() for file in dataset.rglob(files))
    with serving(dataset) as address:
        features = json.loads(ask(address, "/api/dataset")[1])["features"]
        camera = [feature["display"] for feature in features].index("camera")
        sent = list(pieces(ask(address, f"/api/{route}?episode=3&feature={camera}&first=0&count=16")[1]))
    assert len(sent) == 9
    assert all(piece in stored for piece in sent)


def test_the_summaries_reach_every_episode_once_in_an_even_order(coded):
    count = 4 * 193  # Which its runs of neighbours do not divide.
    seen, report = [], {"state": "running"}
    with serving(coded, "--episodes", ",".join([":"] * 193)) as address:
        while report["state"] == "running":
            time.sleep(0.02)
            report = json.loads(ask(address, f"/api/summaries?episodes={len(seen)}&tasks=0")[1])
            seen += [(position, length) for position, length, _, _ in report["episodes"]]
    assert report["state"] == "done"
    assert sorted(seen) == list(enumerate([12, 30, 5, 9] * 193))
    assert np.diff(sorted([position for position, _ in seen[:60]] + [count])).max() < count / 8


def test_the_contact_sheet_has_evenly_spaced_steps_of_each_camera(coded, tmp_path):
    run("view", coded, "--episodes", "1:", "--episode", 1, "--png", tmp_path / "sheet.png")
    sheet = np.array(PIL.Image.open(tmp_path / "sheet.png"))
    # Each picture has one pure red cell, at its lower left.
    is_red = np.pad((sheet == (255, 0, 0)).all(axis=2), 1)
    corners = np.argwhere(is_red[1:-1, 1:-1] & ~is_red[2:, 1:-1] & ~is_red[1:-1, :-2])
    found = [numbers_in(sheet[y - 98 : y : 28, x + 14 : x + 224 : 28]) for y, x in corners]
    assert found == [(1, step, camera) for camera in (0, 1) for step in (0, 4, 8, 12, 16, 20, 24, 29)]


def test_the_contact_sheet_needs_an_episode_on_view(coded, tmp_path):
    assert "--episode" in run("view", coded, "--png", tmp_path / "sheet.png", status=2).stderr
    refused = run("view", coded, "--episodes", "1:", "--episode", 0, "--png", tmp_path / "sheet.png", status=2)
    assert "episode 0 is not among the 3 episodes" in refused.stderr
    assert not (tmp_path / "sheet.png").exists()
