"""A fixed camera sees little change, and that little is what a policy must learn from."""

import pytest

from support.command import convert, run


@pytest.mark.parametrize("codec", ["h264", "av1"])
@pytest.mark.parametrize("name", ["rlds/droid_like", "lerobot/ur5e_v30"])
def test_a_cell_that_turns_white_does_so_in_the_video(reference, tmp_path, name, codec):
    """Only the cells that spell the step change. At preset 12, SVT-AV1 1.4 and 4.2 each miss some in one of these."""
    coded = convert(reference / name, tmp_path / "out", "--to", "lerobot", "--codec", codec, "--gop", 2)
    run("diff", reference / name, coded)
