"""Runs the built command as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# `pip install --target` lays a wheel out as the build does, so the tests can run against either.
BUILD = Path(os.environ.get("ROBOSPOOL_BUILD", ROOT / "build"))
COMMAND = BUILD / "bin/robospool"
CORPUS = Path(os.environ.get("ROBOSPOOL_CORPUS", ROOT.parent / "shared/corpus"))


def run(*arguments, status=0, **options):
    """The finished process, whose exit status must be `status`, or one of several."""
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, errors="replace", timeout=300, **options
    )
    allowed = status if isinstance(status, tuple) else (status,)
    assert done.returncode in allowed, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def inspect(path, *options):
    return json.loads(run("inspect", path, "--json", *options).stdout)


def convert(source, destination, *options):
    run("convert", source, "-o", destination, *options)
    return destination


def sample(destination, like, *options):
    run("sample", "-o", destination, "--like", like, *options)
    return destination


def check(path, *options):
    """The findings. The exit status must tell whether any is an error."""
    done = run("check", path, "--json", *options, status=(0, 1))
    findings = json.loads(done.stdout)["findings"]
    assert done.returncode == any(finding["severity"] == "error" for finding in findings)
    return findings


def repair(source, destination, *options):
    return json.loads(run("repair", source, "-o", destination, "--json", *options).stdout)
