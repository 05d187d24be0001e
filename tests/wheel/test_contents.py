"""What the wheel holds, as `pip install --target` lays it out."""

import os
import re
import subprocess
from importlib import metadata

import pytest

from support.command import BUILD, COMMAND

# What manylinux_2_28 leaves to the host.
HOSTS = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+))\.so")
BINARIES = [COMMAND, *sorted(BUILD.glob("robospool/**/*.so*")), *sorted(BUILD.glob("robospool.libs/*"))]


def dynamic_entries(file, kind):
    listing = subprocess.check_output(["readelf", "--dynamic", "--wide", file], text=True)
    return re.findall(rf"\((?:{kind})\).*\[(.*)\]", listing)


@pytest.mark.parametrize("file", BINARIES, ids=lambda file: file.name)
def test_it_needs_only_private_names_and_looks_only_beside_itself(file):
    carried = {one.name for one in BINARIES}
    assert [name for name in dynamic_entries(file, "NEEDED") if name not in carried and not HOSTS.match(name)] == []
    assert all(re.match(r"librobospool|.*-[0-9a-f]{8}\.", name) for name in dynamic_entries(file, "SONAME"))
    for path in dynamic_entries(file, "RPATH|RUNPATH"):
        assert all(folder.startswith("$ORIGIN") for folder in path.split(":"))


def test_the_engine_exports_nothing_of_ffmpeg():
    engine = BUILD / "robospool/lib/librobospool.so"
    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--just-symbols", engine], text=True
    ).split()
    assert len(symbols) > 100 and not [name for name in symbols if re.match(r"(av|sws|ff)\w*_", name)]


def test_the_command_is_the_native_program():
    assert COMMAND.read_bytes().startswith(b"\x7fELF") and os.access(COMMAND, os.X_OK)


def test_it_states_the_gpl_and_where_the_sources_are():
    (distribution,) = metadata.distributions(name="robospool", path=[str(BUILD)])
    assert "GPL-3.0-or-later" in distribution.metadata["License-Expression"]
    listing = distribution.read_text("licenses/bundled/README.txt")
    for name in ("ffmpeg", "x264", "x265", "svt-av1", "libdav1d7", "pyarrow", "hdf5", "openssl"):
        assert re.search(rf"^{name} .+\n  .+\n  https://", listing, re.MULTILINE), name
        assert any(file.match(f"bundled/{name}/*[CL][OI][PC]*") for file in distribution.files), name
