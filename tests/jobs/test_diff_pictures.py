"""`diff` tells other content from the loss that coding causes."""

import json

import numpy as np
import pyarrow as pa
import pytest

import robospool
from support import hf_tables as hf
from support.command import convert, run

CAMERA = "observation.images.top"


def write(path, pictures, codec="png"):
    features = {CAMERA: ("image", pictures.shape[1:])}
    with robospool.Writer(path, fps=10, features=features, codec=codec) as writer:
        writer.add_episode({CAMERA: pictures}, task="look")
    return path


def differences(left, right, *options):
    return json.loads(run("diff", left, right, "--json", *options, status=(0, 1)).stdout)["differences"]


def table(height=96, width=130, channels=3):
    """Smooth, and of a size that blocks do not divide."""
    y, x = np.mgrid[:height, :width]
    pictures = [np.stack([100 + x // 4, 120 + y // 4, 0 * x + 140 + t, 0 * x + 200], -1) for t in range(4)]
    return np.uint8(pictures)[..., :channels]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_lossless_pictures_must_be_equal(tmp_path, channels):
    changed = table(channels=channels)
    changed[2, -1, -1, -1] += 1
    left, right = write(tmp_path / "a", table(channels=channels)), write(tmp_path / "b", changed)
    assert [(one["step"], one["feature"]) for one in differences(left, right)] == [(2, CAMERA)]
    assert differences(left, right, "--min-psnr", 40) == []


@pytest.mark.parametrize("codec", ["h264", "jpeg"])
@pytest.mark.parametrize(("top", "left"), [(40, 40), (13, 70), (0, 0), (90, 124)])
def test_a_missing_object_is_a_difference(tmp_path, codec, top, left):
    with_cube = table()
    with_cube[3, top : top + 6, left : left + 6] = (230, 30, 30)
    original = write(tmp_path / "original", with_cube)
    assert differences(original, write(tmp_path / "coded", with_cube, codec)) == []

    empty = write(tmp_path / "empty", table(), codec)
    (found,) = differences(original, empty)
    assert found["step"] == 3
    row, column = (int(word.rstrip(",")) for word in found["message"].split() if word[0].isdigit())
    assert abs(row - top) < 8 and abs(column - left) < 8
    assert differences(original, empty, "--min-psnr", 10) == []


def test_a_pattern_of_the_same_mean_is_a_difference(tmp_path):
    marked = table()
    marked[1, 40:48:2, 40:48] += 80
    marked[1, 41:48:2, 40:48] -= 80
    assert len(differences(write(tmp_path / "a", marked), write(tmp_path / "b", table(), "h264"))) == 1


def test_labels_coded_with_loss_differ(tmp_path):
    labels = np.zeros((32, 32, 3), np.uint8)
    labels[5:20, 5:20, 0] = 2
    rows = hf.Rows().drop("frame", "wrist")
    rows.set("segmentation", pa.array([{"bytes": hf.png(labels)}] * len(rows.steps), hf.IMAGE_TYPE), hf.IMAGE)
    exact = hf.save_to_disk(tmp_path / "exact", rows)
    assert len(differences(exact, convert(exact, tmp_path / "coded", "--codec", "*segmentation=jpeg"))) == 4


@pytest.mark.parametrize("codec", ["h264", "av1", "jpeg"])
@pytest.mark.parametrize("name", ["hf-arrow/pusht-images", "hf-arrow/aloha-insertion-video", "rlds/octo-bridge"])
def test_real_pictures_survive_ordinary_coding(corpus, tmp_path, name, codec):
    first = ("--episodes", 0, "--trim", "0:12", "--merge-splits", *(("--fps", 5) if "bridge" in name else ()))
    exact = convert(corpus / "public" / name, tmp_path / "exact", "--to", "hf", "--codec", "png", *first)
    coded = convert(exact, tmp_path / "coded", "--to", "hf" if codec == "jpeg" else "lerobot", "--codec", codec)
    assert differences(exact, coded) == []
