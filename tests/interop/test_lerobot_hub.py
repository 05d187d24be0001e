"""A name leads LeRobotDataset to the data that it leads lerobot's own to, on a mock Hub and in lerobot's cache."""

import os
import shutil

import pytest

from support.judge import Judge, Refused
from support.servers import FOREIGN_SETTINGS, LOOPBACK_ONLY
from support.small_runs import episodes_of, make_small, mark_statistics
from support.tagged_hub import TaggedHub


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Three datasets, which differ in their values."""
    folder = tmp_path_factory.mktemp("versions")
    roots = [make_small(folder / str(level), episodes_of([6, 8], level)) for level in range(3)]
    for root in roots:
        mark_statistics(root)
    return roots


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with TaggedHub(tmp_path_factory.mktemp("hub")) as server:
        yield server


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lerobot-home")


@pytest.fixture(scope="module")
def judge(hub, home):
    """huggingface_hub reads its settings as it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(FOREIGN_SETTINGS.match, list(os.environ)):
            patch.delenv(name)
        for name, value in (LOOPBACK_ONLY | {"HF_ENDPOINT": hub.url, "HF_LEROBOT_HOME": str(home)}).items():
            patch.setenv(name, value)
        started = Judge("lerobot")
    yield started
    started.close()


@pytest.fixture
def publish(hub, versions, tmp_path):
    """publish({"main": 0}) makes that branch of this test's own repository hold versions[0], and gives its name."""

    def put(refs, subfolder=""):
        for ref, number in refs.items():
            tree = hub.folder / tmp_path.name / ref
            if tree.exists():
                tree.rename(tmp_path / ref)
            shutil.copytree(versions[number], tree / subfolder)
        return f"lab/{tmp_path.name}"

    return put


def ours(judge, name, **options):
    return judge.call("lerobot_adapter.found", True, name, **options)


def theirs(judge, name, **options):
    return judge.call("lerobot_adapter.found", False, name, **options)


def first_action(level):
    return episodes_of([6], level)[0]["action"][0].tolist()


@pytest.mark.parametrize(
    ("refs", "options", "level"),
    [
        ({"main": 0, "v3.0": 1, "v3.1": 2, "v2.1": 2}, {}, 1),
        ({"main": 0}, {}, 0),
        ({"main": 0, "v3.0": 1}, {"revision": "main"}, 0),
        ({"main": 0, "v3.0": 1, "v3.1": 2}, {"revision": "v3.2"}, 2),
        ({"main": 0, "v3.0": 1}, {"subfolder": "sets/one"}, 1),
    ],
)
def test_the_revision_is_lerobots_from_the_hub_and_then_from_its_cache(judge, hub, publish, refs, options, level):
    name = publish(refs, options.get("subfolder", ""))
    url, remote = ours(judge, name, **options)
    snapshot, expected = theirs(judge, name, **options)
    assert url.startswith("hf:") and remote == expected and expected["action"] == first_action(level)

    hub.requests.clear()
    assert ours(judge, name, **options) == (snapshot, expected)
    assert not [request for request in hub.requests if "/resolve/" in request.path]
    hub.requests.clear()
    if expected["revision"] != options.get("revision", "v3.0"):
        with pytest.raises(Refused, match="the Hub cannot be asked"):
            ours(judge, name, is_offline=True, **options)
        options = {"revision": expected["revision"]}
    assert ours(judge, name, is_offline=True, **options) == (snapshot, expected)
    assert not hub.requests


def test_a_snapshot_that_is_old_or_partial_is_passed_over(judge, publish):
    name = publish({"main": 0, "v3.0": 1})
    theirs(judge, name)
    publish({"v3.0": 2})
    assert ours(judge, name)[1]["action"] == first_action(2)
    snapshot, expected = theirs(judge, name)
    shutil.rmtree(f"{snapshot}/data")
    url, found = ours(judge, name)
    assert url.startswith("hf:") and found == expected


def test_lerobots_own_folder_comes_first_unless_it_is_an_old_download(judge, publish, home, versions):
    name = publish({"main": 0, "v3.0": 1})
    own = shutil.copytree(versions[2], home / name)
    assert ours(judge, name)[1]["action"] == theirs(judge, name)[1]["action"] == first_action(2)
    (own / ".cache/huggingface/download").mkdir(parents=True)
    assert ours(judge, name, is_offline=True)[1]["action"] == first_action(2)
    assert ours(judge, name)[1]["action"] == theirs(judge, name)[1]["action"] == first_action(1)


def test_tags_that_lerobot_refuses_and_urls(judge, publish):
    name = publish({"main": 0, "v2.1": 1, "1.0.0": 2})
    assert ours(judge, name)[1]["action"] == first_action(0)
    assert ours(judge, name, revision="1.0.0")[1]["action"] == first_action(2)
    assert ours(judge, f"hf://datasets/{name}", revision="v2.1")[1]["action"] == first_action(1)
    with pytest.raises(Refused, match="give only one"):
        ours(judge, f"hf://datasets/{name}@main", revision="v2.1")


def test_no_other_revision_stands_in_for_one_that_cannot_be_had(judge, hub, publish, monkeypatch):
    name = publish({"main": 0, "v3.0": 1})
    with pytest.raises(Refused, match="MissingError: lab/absent is neither a folder nor on the Hub"):
        ours(judge, "lab/absent")
    with monkeypatch.context() as patch, pytest.raises(Refused, match="the Hub cannot be asked: it answered 503"):
        patch.setattr(hub, "fault", lambda number, request: 503 if "/refs" in request.path else None)
        ours(judge, name)
    theirs(judge, name)
    with pytest.raises(Refused, match="at the revision 'v9.0' is neither"):
        ours(judge, name, revision="v9.0")
    with pytest.raises(Refused, match="at the revision 'main' is no folder, nor in lerobot's cache"):
        ours(judge, name, revision="main", is_offline=True)


def test_a_checkpoint_on_the_hub_has_its_options(judge, hub, publish, tmp_path):
    name = publish({"main": 0, "v3.0": 1})
    run = [f"--dataset.repo_id={name}", f"--output_dir={tmp_path / 'run'}", "--robospool.where=length > 6"]
    judge.call("robospool_trainer.train", *run, "--steps=1")
    shutil.copytree(tmp_path / "run/checkpoints/000001", hub.folder / "policy/main/checkpoints/000001")
    for resumes in ("true", "false"):
        again = ["--config_path=lab/policy", f"--resume={resumes}", f"--output_dir={tmp_path / resumes}", "--steps=3"]
        seen = judge.call("robospool_trainer.train", *again)
        assert {at // 100 for batch in seen["at"] for at in batch} == {11}
