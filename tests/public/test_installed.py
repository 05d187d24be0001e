"""The C++ library as another project meets it: installed, moved, and found by CMake."""

import re
import subprocess

import numpy as np
import pytest

import robospool
from support.command import ROOT


def call(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_example_builds_against_it_and_runs(prefix, tmp_path):
    call("cmake", "-S", ROOT / "examples/cpp", "-B", tmp_path / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    program = tmp_path / "build/record_and_read"
    assert str(ROOT / "build") not in call("ldd", program).stdout

    lines = call(program, tmp_path / "recorded").stdout.splitlines()
    assert lines[:2] == ["2 episodes; the last has 10 steps: reach the cube", "first action: 2 1"]
    assert int(lines[2].removeprefix("picture 5: 48x64, brightness ")) == pytest.approx(100, abs=4)
    episodes = robospool.open(tmp_path / "recorded")
    np.testing.assert_array_equal(episodes[1]["observation.state"], [[2, step] for step in range(10)])
    assert [episode.metadata["success"] for episode in episodes] == [False, True]

    assert "holds a dataset" in call(program, tmp_path / "recorded", status=1).stderr


def test_the_headers_need_only_each_other_and_the_standard_library(prefix):
    included = {
        name for header in prefix.glob("include/*/*") for name in re.findall(r"#include .(.+).", header.read_text())
    }
    assert "vector" in included
    assert [name for name in included if not re.fullmatch(r"\w+|robospool/\w+\.h", name)] == []


def test_the_installed_command_finds_its_hdf5_module(prefix, tmp_path):
    (tmp_path / "a.hdf5").write_bytes(b"\x89HDF\r\n\x1a\n" + b"\xff" * 2000)
    assert "libhdf5 cannot read it" in call(prefix / "bin/robospool", "inspect", tmp_path, status=3).stderr
