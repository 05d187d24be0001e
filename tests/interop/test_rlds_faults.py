"""Each fault of an RLDS dataset: `check` names it, and after `repair` TFDS reads the right values."""

import io
import json

import numpy as np
import PIL.Image
import pytest

from support import tfrecord as toy
from support.command import convert, run
from support.files import digests
from support.judge import Refused

STRUCTURE_WARNINGS = ("file-", "feature-undeclared", "column-", "float64-", "episode-flags", "stats-stale", "side-")


def findings(path, *options, status=1):
    """The errors, and the warnings that are not about quality."""
    found = json.loads(run("check", path, "--json", *options, status=status).stdout)["findings"]
    return [one for one in found if one["severity"] == "error" or one["code"].startswith(STRUCTURE_WARNINGS)]


class Patient:
    """A sound dataset at `path`, until a test damages it."""

    def __init__(self, folder, tfds):
        self.folder, self.tfds = folder, tfds
        self.path = folder / "1.0.0"

    def write(self, **options):
        toy.write_dataset(self.path, **options)
        self.shard = toy.shard(self.path)
        self.offsets = toy.record_offsets(self.shard)
        self.info = self.path / "dataset_info.json"
        return self

    def splice(self, start, end, replacement=b""):
        data = self.shard.read_bytes()
        self.shard.write_bytes(data[:start] + replacement + data[end:])

    def has(self, code, remedy, *options, episodes=(), status=1):
        """That is its only finding."""
        [finding] = findings(self.path, *options, status=status)
        assert (finding["code"], finding["remedy"], finding["episodes"]) == (code, remedy, list(episodes))
        return finding

    def fails_in_tfds(self):
        with pytest.raises(Refused):
            self.tfds("read", self.path)

    def needs(self, flag):
        assert flag in run("repair", self.path, "-o", self.folder / "refused", status=3).stderr

    def heals(self, *flags, without=()):
        before = digests(self.path)
        once, twice = self.folder / "once", self.folder / "twice"
        run("repair", self.path, "-o", once, *flags)
        assert digests(self.path) == before
        assert findings(once, "--deep", status=0) == []
        run("repair", once, "-o", twice)
        assert digests(twice) == digests(once)
        splits = self.tfds("read", once)
        found = [(name, episode) for name in sorted(splits) for episode in splits[name]]
        expected = [("train" if number < 5 else "val", number) for number in range(6) if number not in without]
        assert [(name, episode["number"]) for name, episode in found] == expected
        for _, episode in found:
            assert_original(episode)


def assert_original(episode):
    for key, expected in toy.episode(int(episode["number"])).items():
        if key == "steps/observation/image":
            pictures = [np.asarray(PIL.Image.open(io.BytesIO(file))) for file in expected]
            np.testing.assert_array_equal([step["observation"]["image"] for step in episode["steps"]], pictures)
        elif key != "number":
            np.testing.assert_array_equal([step[key.removeprefix("steps/")] for step in episode["steps"]], expected)


@pytest.fixture
def blank(tmp_path, tfds):
    return Patient(tmp_path, tfds)


@pytest.fixture
def patient(blank):
    return blank.write()


def only_in(number, **changes):
    return lambda i: toy.episode(i, **changes if i == number else {})


def test_tfrecord_damaged_by_a_changed_value(patient):
    toy.flip_byte(patient.shard, patient.shard.read_bytes().index(b"task 1") + 1)
    patient.fails_in_tfds()
    patient.has("tfrecord-damaged", "salvage", "--deep", episodes=[1])
    patient.heals(without=[1])


@pytest.mark.parametrize("place", [b"steps/action", b"\x89PNG"])
def test_tfrecord_damaged_is_named_rather_than_its_effect(patient, place):
    toy.flip_byte(patient.shard, patient.shard.read_bytes().index(place, patient.offsets[1]))
    patient.has("tfrecord-damaged", "salvage", episodes=[1])


def test_tfrecord_damaged_by_a_cut(patient):
    patient.splice(patient.offsets[1] + 100, patient.offsets[3])
    patient.has("tfrecord-damaged", "salvage", episodes=[1, 2])
    patient.heals(without=[1, 2])


def test_tfrecord_damaged_by_a_cut_between_records(patient):
    patient.splice(patient.offsets[2], patient.offsets[3])
    patient.has("tfrecord-damaged", "salvage", episodes=[2])
    patient.heals(without=[2])


def test_tfrecord_damaged_by_bytes_missing_in_the_middle(patient):
    patient.splice(200, 300)
    patient.has("tfrecord-damaged", "salvage", episodes=[0])
    patient.heals(without=[0])


def test_tfrecord_damaged_by_a_hole_over_two_records(patient):
    patient.splice(patient.offsets[1] - 50, patient.offsets[1] + 50, bytes(100))
    patient.has("tfrecord-damaged", "salvage", episodes=[0, 1])
    patient.heals(without=[0, 1])


def test_tfrecord_damaged_in_a_header_alone_loses_nothing(patient):
    toy.flip_byte(patient.shard, patient.offsets[1] + 1)
    assert "whole" in patient.has("tfrecord-damaged", "lossless")["message"]
    patient.heals()


def test_tfrecord_damaged_by_stray_bytes_loses_nothing(patient):
    patient.splice(patient.offsets[2], patient.offsets[2], bytes(2**20 - 4))  # The header straddles two searches.
    patient.has("tfrecord-damaged", "lossless")
    patient.heals()


@pytest.mark.parametrize("lengths", [["2", "3"], ["9", "2"], ["0", "2"]])
def test_tfrecord_damaged_in_its_counts_alone_loses_nothing(patient, lengths):
    toy.edit_json(patient.info, lambda info: info["splits"][0].update(shardLengths=lengths))
    patient.has("tfrecord-damaged", "lossless")
    patient.heals()


def test_tfrecord_shard_missing(patient):
    patient.shard.unlink()
    patient.has("tfrecord-shard-missing", "choice", episodes=[0, 1, 2])
    patient.needs("--drop-damaged")
    patient.heals("--drop-damaged", without=[0, 1, 2])


def test_tfrecord_shard_missing_for_a_whole_split(patient):
    toy.shard(patient.path, split="val").unlink()
    patient.heals("--drop-damaged", without=[5])


def test_tfrecord_shard_misnamed(patient):
    toy.edit_json(patient.info, lambda info: info.update(name="renamed"))
    patient.fails_in_tfds()
    patient.has("tfrecord-shard-misnamed", "lossless")
    patient.heals()


def test_file_placeholder(patient):
    patient.shard.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 1234\n")
    assert "git lfs pull" in patient.has("file-placeholder", "none", episodes=[0, 1, 2])["repair"]


def test_file_missing_dataset_info(patient):
    patient.info.unlink()
    patient.has("file-missing", "lossless")
    patient.heals()


def test_file_missing_features(patient):
    (patient.path / "features.json").unlink()
    patient.has("file-missing", "none")


def test_file_orphan(patient):
    (patient.path / "toy-train.tfrecord-00000-of-00008").write_bytes(patient.shard.read_bytes())
    assert patient.has("file-orphan", "none", status=0)["file"].endswith("of-00008")


def steps_of(tree):
    return tree["featuresDict"]["features"]["steps"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("dataset_info.json", lambda info: info.update(fps=30)),
        ("dataset_info.json", lambda info: info["splits"][0].update(episodes=5)),
        ("dataset_info.json", lambda info: info.update(version="1.0")),
        ("features.json", lambda tree: steps_of(tree).update(unit="step")),
        ("features.json", lambda tree: steps_of(tree).pop("pythonClassName")),
        ("features.json", lambda tree: steps_of(tree)["sequence"].pop("length")),
    ],
)
def test_tfds_metadata_invalid(patient, name, change):
    toy.edit_json(patient.path / name, change)
    patient.fails_in_tfds()
    assert name in patient.has("tfds-metadata-invalid", "lossless")["message"]
    patient.heals()


@pytest.mark.parametrize("change", [lambda text: b"\xef\xbb\xbf" + text, lambda text: text[:70]])
def test_tfds_metadata_invalid_as_text(patient, change):
    patient.info.write_bytes(change(patient.info.read_bytes()))
    patient.fails_in_tfds()
    patient.has("tfds-metadata-invalid", "lossless")
    patient.heals()


def test_tfds_metadata_invalid_in_its_labels(blank):
    label = toy.node("class_label_feature.ClassLabel", "classLabel", numClasses="6000")
    patient = blank.write(features=toy.tree(count=label))
    (patient.path / "steps-count.labels.txt").write_text("one\ntwo\n")
    patient.has("tfds-metadata-invalid", "lossless")
    patient.heals()


@pytest.mark.parametrize(
    "declared", [{"action": toy.tensor("float32", 7)}, {"observation": toy.dictionary(image=toy.image(24, 16, 3))}]
)
def test_feature_shape_mismatch_in_every_record(blank, declared):
    patient = blank.write(features=toy.tree(**declared))
    patient.fails_in_tfds()
    patient.has("feature-shape-mismatch", "lossless")
    patient.heals()


@pytest.mark.parametrize("changes", [{"action": np.zeros(6)}, {"observation/image": [toy.picture(0, 0, (8, 8))] * 3}])
def test_feature_shape_mismatch_in_one_record(blank, changes):
    patient = blank.write(make=only_in(0, **changes))
    patient.has("feature-shape-mismatch", "choice", episodes=[0])
    patient.needs("--drop-damaged")
    patient.heals("--drop-damaged", without=[0])


def test_column_type_drift_in_every_record(blank):
    patient = blank.write(features=toy.tree(action=toy.tensor("int32", 3)))
    patient.fails_in_tfds()
    patient.has("column-type-drift", "lossless")
    patient.heals()


@pytest.mark.parametrize("count", [None, np.full(4, 2**40)])
def test_column_type_drift_in_one_record(blank, count):
    patient = blank.write(make=only_in(4, count=count))
    assert patient.has("column-type-drift", "choice", episodes=[4])["choices"] == ["--drop-damaged", "--drop count"]
    patient.heals("--drop-damaged", without=[4])


def test_episode_length_mismatch(patient):
    toy.edit_json(patient.path / "features.json", lambda tree: steps_of(tree)["sequence"].update(length="3"))
    patient.fails_in_tfds()
    patient.has("episode-length-mismatch", "lossless")
    patient.heals()


def test_feature_undeclared(blank):
    patient = blank.write(make=lambda i: toy.episode(i, force=np.ones(3)))
    assert patient.has("feature-undeclared", "lossless", status=0)["feature"] == "steps/force"


def test_float64_narrowed(blank):
    patient = blank.write(features=toy.tree(action=toy.tensor("float64", 3)))
    assert "'action'" in patient.has("float64-narrowed", "none", status=0)["message"]


def test_episode_flags_wrong(blank):
    patient = blank.write(make=only_in(3, is_last=np.zeros(3, bool)))
    assert patient.has("episode-flags-wrong", "none", episodes=[3], status=0)["feature"] == "is_last"


def test_stats_stale(patient):
    (patient.path / "dataset_statistics_1a.json").write_text('{"num_trajectories": 6}')
    assert findings(patient.path, status=0) == []
    (patient.path / "dataset_statistics_2b.json").write_text('{"num_trajectories": 50}')
    patient.has("stats-stale", "lossless", status=0)
    patient.heals()


@pytest.mark.parametrize(
    ("name", "warnings"),
    [
        ("rlds/droid_like", ["float64-narrowed"]),
        ("rlds/toto_like", []),
        ("rlds/every_feature", ["float64-narrowed"]),
        ("public/rlds/octo-bridge", ["episode-flags-wrong"]),
    ],
)
def test_no_false_alarm_on_a_sound_dataset_or_its_copy(locate, tmp_path, name, warnings):
    # Our own files keep every digit that they are given.
    of_copy = [code for code in warnings if code != "float64-narrowed"]
    for path, expected in [(locate(name), warnings), (convert(locate(name), tmp_path / "copy"), of_copy)]:
        assert [finding["code"] for finding in findings(path, "--deep", status=0)] == expected


@pytest.mark.parametrize("name", ["lerobot/mixed_v30", "hf/hub_parquet", "hf/frames_like"])
def test_no_false_alarm_on_what_we_write(reference, tmp_path, name):
    assert findings(convert(reference / name, tmp_path / "rlds", "--to", "rlds"), "--deep", status=0) == []
