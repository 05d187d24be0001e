"""`push` through the real huggingface_hub to a mock Hub: what is uploaded, removed and left, and who can load it."""

# ruff: noqa: F811
import json
import os
import shutil

import h5py
import numpy as np
import pytest

from support.command import convert, run
from support.judge import Refused
from support.numbered import TARGETS, make, make_and_die, numbers_in, values
from support.pushing import NAME, TOKEN, URL, contents, data_of, hub, judges, push, server  # noqa: F401


def card_of(hub):
    return hub.repositories[NAME].files()["README.md"].decode()


def actions_of(numbers):
    return np.concatenate([values(number)["action"] for number in numbers]).tolist()


def writes(hub):
    return [request.path for request in hub.requests if request.method not in ("GET", "HEAD")]


def test_the_command_publishes_privately_and_lerobot_loads_each_version(hub, judges, tmp_path):
    source = make(tmp_path / "cups", [0, 1, 2], camera=True)
    done = run("push", source, URL)
    said = done.stdout
    assert done.stderr == ""
    repository = hub.repositories[NAME]
    assert repository.private and "is private" in said and "--squash" not in said
    assert data_of(repository.files("v3.0")) == contents(source)
    assert judges("lerobot").call("hub_pusher.follow", card_of(hub)) == (actions_of([0, 1, 2]), 3)

    fewer = convert(source, tmp_path / "fewer", "--drop-episodes", 1)
    assert "Earlier commits still hold" in run("push", fewer, URL).stdout
    shutil.rmtree(os.environ["HF_LEROBOT_HOME"])
    assert judges("lerobot").call("hub_pusher.follow", card_of(hub)) == (actions_of([0, 2]), 2)
    assert numbers_in(f"{URL}@v3.0") == [0, 2]
    assert not any(TOKEN.encode() in content for tree in repository.history() for content in tree.values())


@pytest.mark.parametrize(
    ("target", "judge", "splits"),
    [("lerobot", "lerobot", 2), ("lerobot-v2.1", "lerobot_v21", 1), ("lerobot-v2.1", "lerobot_v21", 2)]
    + [("hf", "datasets", 2), ("hf-parquet", "datasets", 2)],
)
def test_the_cards_example_loads_it(hub, judges, tmp_path, target, judge, splits):
    options = ["--make-split", "val=1"] if splits == 2 else []
    source = convert(make(tmp_path / "made", [0, 1, 2]), tmp_path / "cups", "--to", target, *options)
    url = f"hf://datasets/lab/{tmp_path.name}"
    judges(judge).call("hub_pusher.push", source, url)
    card = hub.repositories[f"lab/{tmp_path.name}"].files()["README.md"].decode()
    training = numbers_in(convert(source, tmp_path / "train", "--split", "train"))
    assert judges(judge).call("hub_pusher.follow", card) == (actions_of(training), 3)


def test_each_format_takes_the_place_of_the_last_and_leaves_what_is_foreign(hub, push, tmp_path):
    foreign = {"notes/plan.md": b"Ours", "meta/notes.json": b"{}", "videos/teaser.mp4": b"film", "LICENSE": b"Terms"}
    repository = hub.create(NAME)
    repository.commit(foreign)
    made = make(tmp_path / "made", range(4), camera=True)
    for number, target in enumerate([*TARGETS, "lerobot", "lerobot"]):
        options = ["--make-split", "val=1"] if number in (3, 5) else []
        source = convert(made, tmp_path / str(number), "--to", target, "--part-episodes", 2, *options)
        pushed = push(source)
        assert data_of(repository.files()) == contents(source) | foreign, target
        assert pushed["left"] == sorted(foreign) and "videos/teaser.mp4" in pushed["warnings"]
        assert pushed["tag"] == {"lerobot": "v3.0", "lerobot-v2.1": "v2.1"}.get(target)
        assert sorted(numbers_in(URL)) == [0, 1, 2, 3] and "    task 3\n" in card_of(hub)
        hub.requests.clear()
        assert (push(source)["uploaded"], writes(hub)) == ([], [])


@pytest.mark.parametrize("name", ["data/chunk-000/file-000.parquet", "data/chunk-007/file-001.parquet"])
def test_a_foreign_table_is_neither_replaced_nor_taken_in(hub, push, tmp_path, name):
    hub.create(NAME).commit({name: b"somebody's"})
    with pytest.raises(Refused, match=f"{name}, which no dataset there accounts for"):
        push(make(tmp_path / "cups", [0]))
    assert writes(hub) == []


def test_a_dropped_take_stays_in_the_history_until_that_is_squashed(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0, 1, 2], format="lerobot-v2.1")
    last = "data/chunk-000/episode_000002.parquet"
    push(source)
    repository = hub.repositories[NAME]
    fewer = convert(source, tmp_path / "fewer", "--drop-episodes", 2)
    pushed = push(fewer)
    assert pushed["removed"] == [last] and pushed["keeps_history"] and pushed["unchanged"] >= 2
    assert last not in repository.files("v2.1") and any(last in tree for tree in repository.history())

    repository.tags["paper"] = repository.parents[pushed["commit"]]
    repository.converts["refs/convert/parquet"] = repository.tags["paper"]
    assert "would be erased for good" in run("push", fewer, URL, "--squash", "--dry-run").stdout
    assert "until you delete them on the Hub: paper, refs/convert/parquet" in push(fewer, squash=True)["warnings"]
    del repository.tags["paper"]
    assert [data_of(tree) for tree in repository.history()] == [contents(fewer)] and "v2.1" in repository.tags


def labels_of(numbers):
    return "".join(json.dumps({"episode_index": i, "note": f"take {one}"}) + "\n" for i, one in enumerate(numbers))


@pytest.mark.parametrize("options", [[], ["--drop", "labels.*"], ["--to", "rlds"]])
def test_nothing_of_a_dropped_take_outlasts_a_squash(hub, push, tmp_path, options):
    source = make(tmp_path / "cups", [0, 1, 2], format="lerobot-v2.1")
    (source / "meta/robospool.json").unlink()  # As lerobot records it.
    (source / "meta/labels.jsonl").write_text(labels_of([0, 1, 2]))
    push(source)
    fewer = convert(source, tmp_path / "fewer", "--drop-episodes", 1, *options)
    hub.repositories[NAME].tags.clear()
    assert push(fewer, squash=True)["warnings"] == ""
    [tree] = hub.repositories[NAME].history()
    assert data_of(tree) == contents(fewer)
    assert [name for name, content in tree.items() if b"take 1" in content or b"task 1" in content] == []


def test_labels_that_were_added_on_the_hub_outlast_an_append_and_stop_a_renumbering(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0, 1])
    push(source)
    hub.repositories[NAME].commit({"meta/labels.jsonl": labels_of([0, 1]).encode()})
    run("convert", make(tmp_path / "more", [2]), "-o", source, "--append")
    assert push(source)["left"] == ["meta/labels.jsonl"]
    hub.requests.clear()
    with pytest.raises(Refused, match="meta/labels.jsonl, .* made for the episodes that this replaces"):
        push(convert(source, tmp_path / "fewer", "--drop-episodes", 0))
    assert writes(hub) == []


def test_a_tag_that_stays_on_earlier_data_is_named(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0, 1])
    assert push(source)["warnings"] == ""
    fewer = convert(source, tmp_path / "fewer", "--episodes", 0, "--to", "lerobot-v2.1")
    assert "reads v3.0 goes on loading an earlier push" in push(fewer)["warnings"]
    assert numbers_in(f"{URL}@v3.0") == [0, 1]


def test_a_dry_run_tells_what_a_push_does_and_changes_nothing(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0, 1], format="lerobot-v2.1")
    said = run("push", source, URL, "--dry-run", "--public").stdout
    assert "upload meta/info.json\n" in said and "would be public" in said and writes(hub) == []
    push(source)
    fewer = convert(source, tmp_path / "fewer", "--episodes", 0)
    hub.requests.clear()
    told = push(fewer, dry_run=True)
    assert told["removed"] and writes(hub) == []
    assert push(fewer) == told | {"commit": hub.repositories[NAME].tags["v2.1"]}


def test_visibility_is_chosen_once(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0])
    assert push(source, public=True)["is_public"] and push(source)["is_public"]
    assert not hub.repositories[NAME].private
    hub.repositories[NAME].private = True
    assert "is private" in run("push", source, URL, "--public", status=2).stderr
    assert hub.repositories[NAME].private


def test_only_the_dataset_is_uploaded(hub, push, tmp_path):
    source = make(tmp_path / "cups", [0])
    for name in ("LICENSE", "meta/modality_notes.json"):
        (source / name).write_text("{}")
    expected = contents(source)
    make_and_die(source, [1], append=True)
    (tmp_path / "private.txt").write_text("private")
    (source / "NOTICE").symlink_to(tmp_path / "private.txt")
    for name in (".env", ".robospool/plan.json", "wandb/run.log", "meta/.notes.swp", "videos/teaser.mp4"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text("private")
    for name in ("meta/episodes.jsonl.bak", "meta/info.json~", "LICENSE.orig"):
        (source / name).write_text("private")
    said = push(source)["warnings"]
    assert data_of(hub.repositories[NAME].files()) == expected
    assert all(
        words in said for words in ("videos/teaser.mp4, wandb/run.log", "has not been closed", "NOTICE", "jsonl.bak")
    )


@pytest.mark.parametrize("harm", ["absent", "pointer", "link"])
def test_a_dataset_that_is_not_all_here_is_refused(hub, push, tmp_path, harm):
    source = make(tmp_path / "cups", [0, 1], format="lerobot-v2.1")
    file = source / "data/chunk-000/episode_000001.parquet"
    file.rename(tmp_path / "elsewhere")
    if harm == "pointer":
        file.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n")
    if harm == "link":
        file.symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Refused, match=file.name):
        push(source)
    assert hub.requests == []


@pytest.mark.parametrize("pattern", ["data/*/*.parquet", "videos/*/*/*.mp4"])
def test_data_that_the_metadata_does_not_list_is_neither_dropped_nor_published(hub, push, tmp_path, pattern):
    source = make(tmp_path / "cups", [0], camera=True)
    [file] = source.glob(pattern)
    shutil.copy(file, file.with_stem("file-001"))
    with pytest.raises(Refused, match="does not list them: .*file-001"):
        push(source)
    assert hub.requests == []


def test_raw_recordings_are_added_and_never_removed(hub, push, tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        with h5py.File(tmp_path / day / f"{day}.hdf5", "w") as file:
            file["data/demo_0/actions"] = np.zeros((3, 2), np.float32)
        assert push(tmp_path / day)["removed"] == []
    assert data_of(hub.repositories[NAME].files()) == contents(tmp_path / "monday") | contents(tmp_path / "tuesday")


def test_the_card_tells_of_the_dataset_and_its_text_stays_text(hub, push, judges, tmp_path):
    source = make(tmp_path / "cups", [0, 1], camera=True, format="lerobot-v2.1")
    trap = "<img src=x>\n<!-- robospool push: end -->\n---\nlicense: mit\n```"
    info = json.loads((source / "meta/info.json").read_text())
    (source / "meta/info.json").write_text(json.dumps(info | {"robot_type": trap}))
    side = json.loads((source / "meta/robospool.json").read_text())
    (source / "meta/robospool.json").write_text(json.dumps(side | {"license": "CC BY 4.0"}))
    (source / "README.md").unlink()
    push(convert(source, tmp_path / "named", "--task", trap))
    card = card_of(hub)
    assert judges("datasets").call("hub_pusher.metadata", card) == {
        "license": "cc-by-4.0",
        "task_categories": ["robotics"],
        "tags": ["LeRobot"],
        "configs": [{"config_name": "default", "data_files": "data/*/*.parquet"}],
    }
    assert "2 episodes and 8 steps at 10 frames a second" in card and "    observation.images.top\n" in card
    assert [line[:4] for line in card.splitlines() if "<img" in line] == ["    "] * 2
    # None of it is taken for the author's words, to go stale in a copy.
    copy = (convert(URL, tmp_path / "copy", "--episodes", 0) / "README.md").read_text()
    assert not any(words in copy for words in ("<img", "2 episodes", "robospool push", NAME))


def test_the_authors_words_are_kept_wherever_they_were_written(hub, push, tmp_path):
    def edit_on_hub(old, new):
        hub.repositories[NAME].commit({"README.md": card_of(hub).replace(old, new).encode()})

    source = make(tmp_path / "cups", [0])
    (source / "README.md").write_text("---\nlicense: mit\n---\nFirst draft.\n")
    push(source)
    (source / "README.md").write_text("---\nlicense: apache-2.0\n---\nSecond draft.\n")
    assert push(source)["warnings"] == "" and "First" not in card_of(hub) and "license: mit" not in card_of(hub)

    edit_on_hub("Second draft.", "Polished on the Hub.")
    edit_on_hub("license: apache-2.0\n", "license: apache-2.0\nextra_gated_prompt: Ask\n")
    run("convert", make(tmp_path / "more", [1]), "-o", source, "--append")
    assert push(source)["warnings"] == "" and "Second" not in card_of(hub)
    assert all(words in card_of(hub) for words in ("Polished", "extra_gated_prompt: Ask", "2 episodes", "task 1"))

    (source / "README.md").write_text("---\nlicense: mit\n---\nThird draft.\n")
    assert "in its license and text" in push(source)["warnings"]
    assert all(words in card_of(hub) for words in ("Third draft.", "license: mit", "extra_gated_prompt: Ask"))

    edit_on_hub("license: mit", "license: cc-by-nc-4.0")
    push(source)
    assert "license: cc-by-nc-4.0" in card_of(hub) and "    mit\n" not in card_of(hub)


def test_what_would_keep_lerobot_on_old_or_partial_data_is_an_error(hub, push, tmp_path):
    source, repository = make(tmp_path / "cups", [0]), hub.create(NAME)
    repository.branches["v3.0"] = repository.branches["main"]
    with pytest.raises(Refused, match="hf repos branch delete"):
        push(source)
    del repository.branches["v3.0"]
    repository.commit({".gitignore": b"meta/tasks.parquet\n"})
    with pytest.raises(Refused, match="did not take meta/tasks.parquet"):
        push(source)
    assert not repository.tags


def test_mistakes_get_advice_and_no_token_is_shown(hub, tmp_path):
    source = make(tmp_path / "cups", [0])

    def said(url=URL, status=3, **settings):
        return run("push", source, url, status=status, env=os.environ | settings).stderr

    assert "hf auth login" in said(status=2, HF_TOKEN="")
    assert "may write" in said("hf://datasets/others/cups")
    assert "Name the repository alone" in said(f"{URL}@v3.0", status=2)
    assert "offline" in said(HF_HUB_OFFLINE="1").lower()
    refusal = said(HF_TOKEN="hf_mistaken")
    assert "expired" in refusal and "hf_mistaken" not in refusal
    (source / "README.md").write_text("---\nlicense: Ours\n---\n")
    refusal = said()
    assert '"license" must be one of' in refusal and "Correct the front matter" in refusal
