"""Proxies, buckets that hide, and logins that expire."""

# ruff: noqa: F811
import base64
import os
import re
import time

import pytest

from support.command import inspect, run
from support.judge import JUDGES
from support.remote import certificate, datasets, hub, loopback_only  # noqa: F401
from support.servers import Proxy
from support.stores import KEY, SECRET, emulator, minio, relay_to  # noqa: F401


@pytest.fixture(autouse=True)
def no_proxies(loopback_only, monkeypatch):
    for name in filter(re.compile(".*_proxy", re.IGNORECASE).fullmatch, list(os.environ)):
        monkeypatch.delenv(name)


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_proxy_variables_are_followed(request, scheme, monkeypatch):
    with relay_to(scheme, request) as store, Proxy(store.server_port) as proxy:
        for settings, is_used in [
            ({"http_proxy": proxy.url}, True),
            ({"ALL_PROXY": proxy.url.removeprefix("http://")}, True),
            ({"http_proxy": proxy.url, "no_proxy": "localhost, 127.0.0.2,127.1.0.0/16"}, True),
            ({"http_proxy": proxy.url, "no_proxy": "localhost, 127.0.0.1"}, False),
            ({"http_proxy": proxy.url, "NO_PROXY": "127.0.0.0/8"}, False),
            ({"http_proxy": proxy.url, "NO_PROXY": "*"}, False),
            ({"https_proxy": proxy.url}, False),
        ]:
            store.requests.clear()
            proxy.requests.clear()
            assert run("inspect", f"{store.bucket}/rlds", env=os.environ | settings).stdout
            assert store.requests and bool(proxy.requests) == is_used, settings


def test_signed_requests_go_through_a_tunnel_with_a_password(request, certificate, datasets, monkeypatch):
    with relay_to("s3", request, certificate) as store, Proxy(store.server_port) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:pass%40word@"))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        run("diff", "s3://private", datasets / "rlds", "--exact")
        expected = ("CONNECT", "Basic " + base64.b64encode(b"me:pass@word").decode())
        assert {(one.method, one.headers["proxy-authorization"]) for one in proxy.requests} == {expected}


@pytest.mark.parametrize("key", ["rlds", "lerobot/meta/info.json"])
def test_a_bucket_that_hides_from_strangers_sees_the_credentials(request, monkeypatch, key):
    with relay_to("s3", request) as store:
        store.fault = lambda number, asked: None if "authorization" in asked.headers else 404
        assert "no such file or folder" in run("inspect", f"s3://public/{key}", status=3).stderr
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        assert inspect(f"s3://public/{key}")["episodes"] == 6
        assert "no such file or folder" in run("inspect", "s3://public/absent", status=3).stderr


def test_an_expired_login_is_refreshed_by_huggingface_hub(hub, tmp_path, monkeypatch):
    hub.token, serve = "hf_oauth_new", hub.serve
    granted = {"access_token": hub.token, "refresh_token": "second", "expires_in": 10**6}
    hub.serve = lambda handler: handler.answer_json(granted) if handler.path == "/oauth/token" else serve(handler)
    (tmp_path / "token").write_text("hf_oauth_old")
    login = f"[me]\nhf_token = hf_oauth_old\nrefresh_token = first\nexpires_at = {int(time.time()) - 60}\n"
    (tmp_path / "stored_tokens").write_text(login)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    assert "hf auth login" in run("inspect", "hf://datasets/lab/rlds", status=3, env=os.environ | {"PATH": ""}).stderr

    monkeypatch.setenv("PATH", f"{JUDGES}/datasets/bin:{os.environ['PATH']}")
    done = run("convert", "hf://datasets/lab/rlds", "-o", tmp_path / "out")
    assert "hf_oauth" not in done.stdout + done.stderr
    assert [one.path for one in hub.requests].count("/oauth/token") == 1
    assert "refresh_token = second" in (tmp_path / "stored_tokens").read_text()
