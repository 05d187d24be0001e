"""The ways in which an RLDS dataset may be spelled, and may be broken."""

import json
import random
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest

from support import tfrecord as toy
from support.command import COMMAND, convert, inspect, run

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 1234\n"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return toy.write_dataset(tmp_path_factory.mktemp("rlds") / "sound")


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "copy")


def assert_same(left, right):
    run("diff", left, right, "--exact")


def refusal(source, *options, status=3):
    """What convert says, having left no dataset and changed no source file."""
    before = {path: path.read_bytes() for path in source.iterdir() if path.is_file()}
    destination = source.parent / "refused"
    message = run("convert", source, "-o", destination, *options, status=status).stderr
    run("inspect", destination, status=3)
    assert before == {path: path.read_bytes() for path in source.iterdir() if path.is_file()}
    return message


def test_the_framing_of_the_toy_is_tensorflows():
    expected = "0e00000000000000 c5e5693f 0a0c0a0a0a016112051a030a0101 39e87850"
    assert toy.record(toy.example({"a": np.array([1])})) == bytes.fromhex(expected)


def test_inspect_counts_splits_and_names_features(sound):
    found = inspect(sound)
    assert (found["format"], found["episodes"], found["steps"], found["fps"]) == ("rlds", 6, 24, None)
    assert found["splits"] == {
        "train": {"episodes": 5, "steps": 19, "shards": 2},
        "val": {"episodes": 1, "steps": 5, "shards": 1},
    }
    camera = found["features"]["observation.images.image"]
    assert (camera["kind"], camera["shape"], camera["stored_as"]) == ("camera", [16, 24, 3], "steps/observation/image")


def test_a_metadata_file_or_a_lone_shard_leads_to_the_data(sound):
    assert inspect(sound / "features.json")["episodes"] == 6
    assert inspect(toy.shard(sound, 1))["splits"] == {"train": {"episodes": 2, "steps": 7, "shards": 1}}


def test_the_newest_version_is_read(tmp_path):
    toy.write_dataset(tmp_path / "toy/1.9.0", {"train": [1]})
    toy.write_dataset(tmp_path / "toy/1.10.0", {"train": [2]})
    assert inspect(tmp_path / "toy")["episodes"] == 2


def respelled(value):
    """With snake_case keys in reverse order, and bare numbers."""
    if isinstance(value, dict):
        return {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): respelled(value[key]) for key in reversed(value)}
    if isinstance(value, list):
        return list(map(respelled, value))
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?\d+", value) else value


def test_other_spellings_of_the_metadata_mean_the_same(sound, copy):
    for path in copy.glob("*.json"):
        text = json.dumps(respelled(json.loads(path.read_text())), indent=1)
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert_same(sound, copy)


def test_features_inside_dataset_info_suffice(sound, copy):
    toy.edit_json(copy / "dataset_info.json", lambda info: info.update(features=toy.tree()))
    (copy / "features.json").unlink()
    assert_same(sound, copy)


def test_a_shard_template_is_followed(sound, copy):
    (copy / "train").mkdir()
    for position in (1, 0):
        toy.shard(copy, position).rename(copy / f"train/part-{position:05}.of.00002.tfrecord")
    template = "{SPLIT}/part-{SHARD_INDEX}.of.{NUM_SHARDS}.{FILEFORMAT}"
    toy.edit_json(copy / "dataset_info.json", lambda info: info["splits"][0].update(filepathTemplate=template))
    assert_same(sound, copy)


def test_a_template_cannot_leave_the_folder(copy):
    template = "../{SHARD_INDEX}"
    toy.edit_json(copy / "dataset_info.json", lambda info: info["splits"][0].update(filepathTemplate=template))
    assert "../00000" in refusal(copy)


def test_a_shard_may_be_empty(sound, tmp_path):
    assert_same(sound, toy.write_dataset(tmp_path / "gaps", {"train": [0, 3, 0, 2], "val": [1, 0]}))


def test_other_spellings_of_a_record_mean_the_same(sound, tmp_path):
    def unpacked(number):
        lists = toy.episode(number)
        floats = b"".join(b"\x0d" + struct.pack("<f", value) for value in lists["steps/action"].flat)
        integers = b"".join(b"\x08" + toy.varint(int(value)) for value in lists["steps/count"])
        lists |= {"steps/action": toy.field(2, floats), "steps/count": toy.field(3, integers)}
        return dict(reversed(lists.items()))

    assert_same(sound, toy.write_dataset(tmp_path / "unpacked", make=unpacked))


def test_a_pictures_own_signature_outranks_its_declaration(tmp_path):
    features = toy.tree(observation=toy.dictionary(image=toy.image(16, 24, 3, coding="jpeg")))
    assert "camera (png)" in run("inspect", toy.write_dataset(tmp_path / "toy", features=features)).stdout


def test_a_custom_feature_class_is_refused_by_name_and_can_be_dropped(sound, tmp_path):
    custom = {"pythonClassName": "lab.PointCloud", "jsonFeature": {"json": "{}"}}
    source = toy.write_dataset(tmp_path / "toy", features=toy.tree(cloud=custom))
    message = refusal(source)
    assert "lab.PointCloud" in message and "--drop" in message
    assert_same(sound, convert(source, tmp_path / "out", "--drop", "cloud"))


def test_data_that_is_not_episodes_is_named_and_refused(tmp_path):
    source = toy.write_dataset(tmp_path / "toy", features=toy.dictionary(number=toy.tensor("int64")))
    assert inspect(source)["episodes"] == 6
    assert "not one of RLDS episodes" in refusal(source)


def test_array_record_is_named_and_refused(copy):
    toy.edit_json(copy / "dataset_info.json", lambda info: info.update(fileFormat="array_record"))
    assert inspect(copy)["episodes"] == 6
    assert "ArrayRecord" in refusal(copy)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda shard, at: toy.flip_byte(shard, at[1] + 3), "header fails its checksum"),
        (lambda shard, at: toy.flip_byte(shard, at[2] - 40), "record fails its checksum"),
        (lambda shard, at: cut(shard, at[2] + 5), "cut short"),
        (lambda shard, at: cut(shard, at[3] - 1), "cut short"),
        (lambda shard, at: cut(shard, at[2]), "holds 2 records, but dataset_info.json says 3"),
        (lambda shard, at: shard.write_bytes(shard.read_bytes() * 2), "holds 6 records"),
        (lambda shard, at: shard.write_bytes(toy.record(b"\x0a\xff") * 3), "not a valid tf.train.Example"),
        (lambda shard, at: shard.unlink(), "shard is missing"),
        (lambda shard, at: shard.write_text(LFS_POINTER), "Git LFS pointer"),
        (lambda shard, at: shard.write_text(""), "never downloaded"),
    ],
)
def test_a_damaged_shard_is_named(copy, damage, cause):
    shard = toy.shard(copy)
    damage(shard, toy.record_offsets(shard))
    message = refusal(copy)
    assert shard.name in message and cause in message


def test_the_shards_that_are_present_can_be_chosen(sound, copy, tmp_path):
    toy.shard(copy, 1).unlink()
    assert "--split" in refusal(copy)
    part = convert(copy, tmp_path / "part", "--split", "train[:1shard]")
    assert_same(toy.write_dataset(tmp_path / "expected", {"train": [3]}), part)


@pytest.mark.parametrize("name", ["features.json", "dataset_info.json"])
@pytest.mark.parametrize(("text", "cause"), [(None, "missing"), ('{"name": ', "not valid JSON"), (LFS_POINTER, "LFS")])
def test_damaged_metadata_is_named(copy, name, text, cause):
    (copy / name).unlink()
    if text:
        (copy / name).write_text(text)
    message = refusal(copy)
    assert name in message and cause in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"action": None}, "lacks this feature"),
        ({"action": np.zeros(7)}, "has 7 values"),
        ({"action": np.zeros(12, int)}, "holds integers"),
        ({"count": np.full(4, 2**40)}, "does not fit int32"),
        ({"observation/image": [toy.picture(1, 0)]}, "has 1 picture"),
        ({"observation/image": [toy.picture(1, 0, (8, 8))] * 4}, "8x8"),
    ],
)
def test_a_record_that_contradicts_its_declaration_is_named(tmp_path, changes, cause):
    source = toy.write_dataset(tmp_path / "toy", make=lambda i: toy.episode(i, **changes if i == 1 else {}))
    message = refusal(source)
    assert "episode 1" in message and cause in message


def test_no_payload_crashes_the_reader(tmp_path):
    generator = random.Random(0)
    source = toy.write_dataset(tmp_path / "toy", {"train": [1]})
    for _ in range(25):
        payload = bytearray(toy.example(toy.episode(0)))
        payload[generator.randrange(220)] = generator.choice([0, 1, 0x7F, 0x80, 0xFF])
        toy.shard(source).write_bytes(toy.record(bytes(payload)))
        assert subprocess.run([COMMAND, "diff", source, source], capture_output=True).returncode in (0, 3)


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("droid_100", 15),
        ("droid_101", 15),
        ("libero_spatial", 20),
        ("libero_goal_no_noops", 20),
        ("liber_o10", 20),
        ("bridge_dataset", 5),
        ("fractal20220817_data", 3),
        ("asu_table_top_converted_externally_to_rlds", 12.5),
        ("droid_like", None),
    ],
)
def test_the_rate_follows_from_a_known_name(tmp_path, name, rate):
    assert inspect(toy.write_dataset(tmp_path / "data", {"train": [1]}, name=name))["fps"] == rate


def test_an_unknown_rate_that_the_target_needs_names_the_option(copy):
    assert "--fps" in refusal(copy, "--to", "lerobot", status=2)


def test_the_samples_are_counted_from_metadata(corpus):
    droid, toto = (inspect(corpus / f"samples/{name}-rlds") for name in ("droid", "toto"))
    assert droid["splits"] == {"train": {"episodes": 92233, "steps": None, "shards": 2048}}
    assert (droid["fps"], droid["bytes"]) == (15, 1998945867722 + 16 * 92233)
    assert {name: (split["episodes"], split["shards"]) for name, split in toto["splits"].items()} == {
        "train": (902, 128),
        "test": (101, 8),
    }


def test_every_public_folder_is_described(corpus):
    rows = re.findall(r"^\| (rlds/\S+) \|.* \| (\S+) \| (\S+) \|$", (corpus / "public/SOURCES.md").read_text(), re.M)
    assert len(rows) == len(list((corpus / "public/rlds").iterdir()))
    for name, *counts in rows:
        found = inspect(corpus / "public" / name)
        assert [found["episodes"], found["steps"]] == [None if count == "-" else int(count) for count in counts], name
        assert found["features"] or found["episode_features"], name
