import os
import re

from support.command import convert, run, sample


def test_a_dry_run_tells_each_features_fate_and_writes_nothing(tmp_path):
    source = sample(tmp_path / "source", "toto", "--episodes", 3, "--steps", 4, "--picture-size", "32x32")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    options = ("--to", "lerobot", "--drop", "reward", "--merge-splits")
    done = run(
        "convert", source, "-o", tmp_path / "out", *options, "--dry-run", env=os.environ | {"TMPDIR": str(scratch)}
    )
    assert not (tmp_path / "out").exists() and not list(scratch.iterdir())
    assert done.stdout.startswith("Would write 3 episodes, 12 steps")
    rows = [re.split(r"\s{2,}", line) for line in done.stdout.splitlines()]
    for row in (
        ["steps/observation/state", "observation.state", "copied"],
        ["steps/observation/natural_language_instruction", "language_instruction", "copied"],
        ["steps/observation/image", "observation.images.image", "encoded from jpeg as h264, with loss"],
        ["-", "action", "derived"],
        ["-", "index", "added for lerobot"],
        ["steps/reward", "-", "left out"],
    ):
        assert row in rows


def test_the_size_is_extrapolated_from_a_trial(tmp_path):
    # Eight episodes are over the size at which the trials stop.
    small = sample(tmp_path / "small", "frames", "--episodes", 1, "--steps", 60, "--picture-size", "240x320")
    one = sum(path.stat().st_size for path in convert(small, tmp_path / "one").rglob("*") if path.is_file())
    report = run("convert", small, "-o", tmp_path / "out", "--episodes", ",".join(["0"] * 100), "--dry-run").stdout
    gigabytes, episodes = re.search(r"take about ([\d.]+) GB .* trial of (\d+) episodes", report).groups()
    assert int(episodes) == 8
    assert abs(float(gigabytes) * 1e9 / (100 * one) - 1) < 0.1


def test_a_dry_run_refuses_what_the_conversion_would(tmp_path):
    source = sample(tmp_path / "source", "frames", "--episodes", 1, "--steps", 2)
    assert "--fps" in run("convert", source, "-o", tmp_path / "out", "--to", "lerobot", "--dry-run", status=2).stderr
    assert "overlaps" in run("convert", source, "-o", source / "in", "--dry-run", status=2).stderr
