import json
import subprocess

import pytest

from support.command import inspect, run, sample

SMALL = ("--episodes", 3, "--steps", 6, "--picture-size", "32x48")


def schema(path):
    return {name: (one["dtype"], one["shape"], one["kind"]) for name, one in inspect(path)["features"].items()}


@pytest.mark.parametrize(
    ("like", "real"),
    [
        ("droid", "rlds/droid_like"),
        ("toto", "rlds/toto_like"),
        ("ur5e", "samples/ur5e-lerobot"),
        ("frames", "samples/frames-hf"),
        ("tactile", "samples/tactile-hf"),
    ],
)
def test_has_the_real_schema(locate, tmp_path, like, real):
    made = sample(tmp_path / like, like, "--episodes", 2, "--steps", 2)
    assert schema(made) == schema(locate(real))
    assert inspect(made)["format"] == inspect(locate(real))["format"]


def test_depends_on_the_seed_and_not_on_threads(tmp_path):
    first = sample(tmp_path / "first", "droid", *SMALL, "--threads", 1)
    run("diff", first, sample(tmp_path / "again", "droid", *SMALL, "--threads", 3), "--exact")
    run("diff", first, sample(tmp_path / "other", "droid", *SMALL, "--seed", 1), status=1)


def test_shows_footage(tmp_path):
    def filmed(colour):
        clip = tmp_path / f"{colour}.mp4"
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", f"color={colour}:64x64:d=0.2", clip], check=True)
        return sample(tmp_path / colour, "ur5e", *SMALL, "--footage", clip)

    statistics = json.loads((filmed("red") / "meta/stats.json").read_text())
    red, green, blue = (channel[0][0] for channel in statistics["observation.images.main"]["mean"])
    assert red > 0.95 and green < 0.05 and blue < 0.05


@pytest.mark.parametrize("wrong", [("--like", "aloha"), ("--episodes", 0), ("--steps", -1), ("--picture-size", "9")])
def test_refuses_wrong_options(tmp_path, wrong):
    assert wrong[0] in run("sample", "-o", tmp_path / "out", *wrong, status=2).stderr
    assert not (tmp_path / "out").exists()
