"""What the command makes of slips, and of habits from other tools."""

import json

import pytest

from support.command import run, sample


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return sample(
        tmp_path_factory.mktemp("mistakes") / "s", "ur5e", "--episodes", 6, "--steps", 5, "--picture-size", "32x48"
    )


def episodes(source, *options):
    return [row["episode"] for row in json.loads(run("list", source, "--json", "--quick", *options).stdout)]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("covnert a -o b", "Did you mean convert?"),
        ("merge a b", "robospool convert A B -o DST"),
        ("info a", "robospool inspect PATH"),
        ("frobnicate", "The commands are: inspect, list"),
        ("convert a --ouput b", "Did you mean --output?"),
        ("convert a -o b --drop_episodes=3", "Did you mean --drop-episodes?"),
        ("convert a -o b --task --odd --format rlds", "Did you mean --to?"),
        ("check a -deep", "Did you mean --deep?"),
        ("inspect a --where x", "It belongs to list, convert"),
        ("convert a --trim -5:", "--output is required"),
    ],
)
def test_did_you_mean(words, advice):
    assert advice in run(*words.split(), status=2).stderr


def test_repeated_filters_add_up(source):
    assert episodes(source, "--drop-episodes", 1, "--drop-episodes", "3:5") == [0, 2, 5]
    assert episodes(source, "--episodes", 4, "--episodes", 1) == [4, 1]
    assert episodes(source, "--where", "episode_index < 2 or episode_index > 3", "--where", "episode_index > 0") == [
        1,
        4,
        5,
    ]


@pytest.mark.parametrize(
    "words", [["[3, 5]"], ["[3,5]"], ["[3,", "5]"], ["[3]", "--drop-episodes", "[]", "--drop-episodes", "[5]"]]
)
def test_a_list_in_brackets(source, words):
    assert episodes(source, "--drop-episodes", *words) == [0, 1, 2, 4]


def test_a_name_on_the_hub(tmp_path):
    assert "hf://datasets/lerobot/pusht" in run("inspect", "lerobot/pusht", status=3, cwd=tmp_path).stderr
    assert "hf://" not in run("inspect", "pusht", status=3, cwd=tmp_path).stderr


def test_a_size_with_the_width_first_is_questioned(source):
    assert "Did you mean 16x24?" in run("list", source, "--quick", "--resize", "24x16").stderr
    for options in (["16x24"], ["16x16"], ["24x16", "--rotate", 90], ["24x16", "--resize-mode", "pad"]):
        assert run("list", source, "--quick", "--resize", *options).stderr == ""
