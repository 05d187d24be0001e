"""convert, finish and push to a private bucket of MinIO and of the GCS emulator."""

# ruff: noqa: F811
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pytest

import robospool
from support.command import COMMAND, convert, run, sample
from support.files import digests
from support.remote import FORMATS, datasets, loopback_only  # noqa: F401
from support.stores import KEY, SECRET
from support.writable_buckets import bucket, gs_server, peak_bytes_below, s3_server  # noqa: F401

on_s3 = pytest.mark.parametrize("bucket", ["s3"], indirect=True)
IN_PARTS = ("--part-episodes", 2)
LEROBOT = ("--to", "lerobot", *IN_PARTS)


def local(source, tmp_path, *options):
    return digests(convert(source, tmp_path / "local/out", *options, "--overwrite"))


def text_of(request):
    return unquote(request.path)


def is_copy(request):
    return "x-amz-copy-source" in request.headers or "/rewriteTo/" in request.path


def is_write(request, word):
    return request.method in ("PUT", "POST") and word in text_of(request) and not is_copy(request)


@contextmanager
def held_at(bucket, condition, *arguments):
    """The running command, once a request meets the condition. Such requests wait until the block ends, and fail."""
    reached, released = threading.Event(), threading.Event()

    def hold(handler, serve=bucket.relay.serve):
        if released.is_set() or not condition(handler.record):
            serve(handler)
            return
        reached.set()
        released.wait(60)
        handler.close_connection = True

    bucket.relay.serve = hold
    with subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert reached.wait(60)
            process.release = released.set
            yield process
        finally:
            process.kill()
            process.wait()
            released.set()


def kill_at(bucket, condition, *arguments):
    with held_at(bucket, condition, *arguments):
        pass


def flaky(number, request):
    """A request of ours is up to four of Arrow's, all of which must pass."""
    return None if number % 11 != 4 else ["drop", 429, "cut", 503, 500][number // 11 % 5]


@pytest.mark.parametrize(
    ("bucket", "target"),
    [*(("s3", target) for target in FORMATS), ("gs", "lerobot"), ("gs", "hf")],
    indirect=["bucket"],
)
def test_the_result_equals_a_local_one(bucket, datasets, tmp_path, target):
    options = ("--to", target, *IN_PARTS)
    done = run("convert", datasets / "rlds", "-o", bucket.url, *options)
    assert bucket.digests() == local(datasets / "rlds", tmp_path, *options)
    assert not any(name.endswith("/") for name in bucket.names())
    assert "Wrote 6 episodes, 30 steps" in done.stdout
    assert list((tmp_path / "scratch").iterdir()) == []


@on_s3
def test_groot_and_splits_and_pictures_in_tables(bucket, tmp_path):
    source = sample(tmp_path / "source", "ur5e", "--episodes", 4, "--steps", 4, "--picture-size", "32x48")
    for options in [("--to", "groot"), ("--to", "lerobot", "--codec", "png", "--make-split", "val=50%")]:
        run("convert", source, "-o", bucket.url, "--overwrite", *options, *IN_PARTS)
        assert bucket.digests() == local(source, tmp_path, *options, *IN_PARTS)


@on_s3
def test_python_converts_from_bucket_to_bucket_and_repairs(bucket, datasets, tmp_path):
    robospool.convert(datasets / "rlds", f"{bucket.url}-source")
    assert robospool.convert(f"{bucket.url}-source", bucket.url, to="lerobot", part_episodes=2).steps == 30
    assert bucket.digests() == local(convert(datasets / "rlds", tmp_path / "out-source"), tmp_path, *LEROBOT)
    run("repair", datasets / "hf", "-o", bucket.url, "--overwrite")
    run("diff", datasets / "hf", bucket.url, "--exact")


def test_a_bad_network_changes_nothing(bucket, datasets, tmp_path):
    """The shard is uploaded in pieces."""
    bucket.relay.fault = flaky
    run("convert", datasets / "large", "-o", bucket.url, "--to", "rlds")
    assert bucket.digests() == local(datasets / "large", tmp_path, "--to", "rlds")
    assert len(bucket.relay.requests) > 55


@pytest.mark.parametrize("bucket", ["gs"], indirect=True)
@pytest.mark.parametrize("fault", ["lost", 404, 410])
def test_an_upload_that_gcs_has_forgotten_begins_anew(bucket, datasets, tmp_path, fault):
    failed = []

    def fail_once(number, request):
        if request.method != "PUT" or "upload_id=" not in request.path or failed:
            return None
        failed.append(request)
        return fault

    bucket.relay.fault = fail_once
    run("convert", datasets / "rlds", "-o", bucket.url)
    assert failed and bucket.digests() == local(datasets / "rlds", tmp_path)


@on_s3
@pytest.mark.parametrize("options", [("--to", "rlds"), ("--to", "lerobot", "--codec", "png", "--file-size", "1MB")])
def test_the_local_disk_holds_a_few_parts(bucket, tmp_path, options):
    """Each episode makes a part, and a table that is too large to count among the small ones."""
    source = sample(tmp_path / "source", "frames", "--episodes", 16, "--steps", 36)
    options = (*options, "--fps", 10, "--part-episodes", 1, "--threads", 2)
    bucket.relay.delay = 0.02
    with peak_bytes_below(tmp_path / "scratch") as peak:
        run("convert", source, "-o", bucket.url, *options)
    assert bucket.digests() == local(source, tmp_path, *options)
    part = sum(file.stat().st_size for file in (tmp_path / "local").rglob("*") if file.is_file()) / 16
    assert part > 2**20 and part / 2 < peak[0] < 1.25 * 4 * part


def test_a_killed_run_goes_on_and_its_metadata_comes_last(bucket, datasets, tmp_path):
    command = ("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT, "--threads", 1)
    kill_at(bucket, lambda request: is_write(request, "/parts/000002-"), *command)
    assert bucket.visible() == []
    assert "unfinished conversion" in run("inspect", bucket.url, status=3).stderr
    assert "--crf" in run(*command, "--crf", 31, status=2).stderr

    bucket.relay.requests.clear()
    kill_at(bucket, lambda request: is_copy(request) and "episodes" in text_of(request), *command)
    assert not any(is_write(request, "/parts/000000-") for request in bucket.relay.requests)
    assert "meta/info.json" not in bucket.visible()
    assert "unfinished conversion" in run("inspect", bucket.url, status=3).stderr

    kill_at(bucket, lambda request: request.method == "DELETE" and "plan.json" in request.path, *command)
    run("diff", bucket.url, convert(datasets / "rlds", tmp_path / "local/out", *LEROBOT), "--exact")
    run("finish", bucket.url)
    assert bucket.digests() == digests(tmp_path / "local/out")
    assert list((tmp_path / "scratch").iterdir()) == []


@on_s3
def test_a_part_that_lost_a_file_is_written_again(bucket, datasets, tmp_path):
    command = ("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT)
    run(*command, "--shard", "0/1")
    bucket.delete(next(name for name in bucket.names() if "/000001-" in name))
    assert "1 of 3 parts" in run("finish", bucket.url, status=3).stderr
    assert "4 episodes written earlier" in run(*command).stdout
    assert bucket.digests() == local(datasets / "rlds", tmp_path, *LEROBOT)


def test_shards_share_nothing_but_the_bucket(bucket, datasets, tmp_path, monkeypatch):
    options = ("--to", "lerobot", "--part-episodes", 1, "--where", "length > 2")
    shards = []
    for index in range(3):
        monkeypatch.setenv("ROBOSPOOL_SCRATCH", str(tmp_path / f"machine-{index}"))
        command = [COMMAND, "convert", datasets / "rlds", "-o", bucket.url, *options, "--shard", f"{index}/4"]
        shards.append(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL))
    assert [shard.wait(120) for shard in shards] == [0, 0, 0]
    assert "--shard 3/4" in run("finish", bucket.url, status=3).stderr
    run("convert", datasets / "rlds", "-o", bucket.url, *options, "--shard", "3/4")
    run("finish", bucket.url)
    assert bucket.digests() == local(datasets / "rlds", tmp_path, *options)
    assert not any(name.endswith("/") for name in bucket.names())


@on_s3
def test_a_live_run_keeps_others_out_and_a_stopped_one_loses_its_place(bucket, datasets, tmp_path, monkeypatch):
    first = ("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT, "--crf", 40)
    second = ("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT, "--overwrite")
    held = []

    def is_first_at_its_last_part(request):
        return is_write(request, "/parts/000002-") and not held and held.append(request) is None

    with held_at(bucket, is_first_at_its_last_part, *first) as stopped:
        monkeypatch.setenv("ROBOSPOOL_SCRATCH", str(tmp_path / "another-machine"))
        assert "another run is writing here" in run(*second, status=3).stderr
        stopped.send_signal(signal.SIGSTOP)
        run(*second)
        stopped.release()
        stopped.send_signal(signal.SIGCONT)
        assert stopped.wait(60) == 3
    whole = {name: digest for name, digest in bucket.digests().items() if not name.startswith(".")}
    assert whole == local(datasets / "rlds", tmp_path, *LEROBOT)


@on_s3
def test_a_run_that_finds_a_dataset_once_it_has_the_lock_leaves_nothing(bucket, datasets, tmp_path):
    command = ("convert", datasets / "rlds", "-o", bucket.url)
    held = []

    def is_first_claim(request):
        return is_write(request, "/locks/") and not held and held.append(request) is None

    with held_at(bucket, is_first_claim, *command, *LEROBOT) as late:
        run(*command)
        bucket.relay.requests.clear()
        late.release()
        assert b"not as it was" in late.communicate(timeout=60)[1]
    assert not any(is_write(request, "/parts/") for request in bucket.relay.requests)
    assert bucket.digests() == local(datasets / "rlds", tmp_path)


def test_only_the_old_datasets_files_are_replaced(bucket, datasets, tmp_path):
    command = ("convert", datasets / "rlds", "-o", bucket.url)
    bucket.write("notes.txt", "mine")
    assert "notes.txt" in run(*command, "--overwrite", status=3).stderr
    assert bucket.names() == ["notes.txt"]
    bucket.delete("notes.txt")
    bucket.write(".hidden", "mine")
    bucket.server.put(bucket.prefix[:-1] + "-beside/meta/info.json", "mine")
    run(*command, "--to", "lerobot-v2.1")
    before = bucket.digests()
    assert "--overwrite" in run(*command, status=3).stderr

    # The old dataset stays whole until the new one is, and a file that comes meanwhile stays too.
    replacing = (*command, *LEROBOT, "--episodes", "0:4", "--overwrite")
    run(*replacing, "--shard", "0/1")
    assert before.items() <= bucket.digests().items()
    bucket.write("meta/tasks.parquet", "mine")
    assert "meta/tasks.parquet" in run("finish", bucket.url, status=3).stderr
    bucket.delete("meta/tasks.parquet")
    bucket.write("videos/notes.txt", "mine")
    run("finish", bucket.url)
    after = bucket.digests()
    assert after.pop(".hidden") == after.pop("videos/notes.txt") == before[".hidden"]
    assert after == local(datasets / "rlds", tmp_path, *LEROBOT, "--episodes", "0:4")
    assert bucket.server.get(bucket.prefix[:-1] + "-beside/meta/info.json") == b"mine"


@on_s3
def test_what_cannot_be_done_in_a_bucket_says_what_can(bucket, datasets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("convert", datasets / "hf", "-o", bucket.url, "--dry-run")
    assert "robospool push" in run("convert", datasets / "hf", "-o", bucket.url, "--append", status=2).stderr
    with pytest.raises(robospool.UsageError, match="robospool push"):
        robospool.Writer(bucket.url, fps=10)
    for write in (lambda url: robospool.convert(datasets / "hf", url), lambda url: robospool.Writer(url, fps=10)):
        with pytest.raises(robospool.UsageError, match=f"Write {bucket.url},"):
            write(Path(bucket.url))
    assert bucket.names() == [] and not (tmp_path / "s3:").exists()
    run("convert", datasets / "hf", "-o", bucket.url)
    assert "overlaps" in run("convert", bucket.url, "-o", f"{bucket.url}/inner", status=2).stderr


def test_a_bucket_that_does_not_exist_is_named(bucket, datasets):
    url = bucket.url.replace("://work/", "://absent/")
    assert "no bucket 'absent'" in run("convert", datasets / "hf", "-o", url, status=3).stderr


def test_no_credential_is_printed_or_stored(bucket, datasets, monkeypatch):
    monkeypatch.setenv("ROBOSPOOL_RETRIES", "1")
    command = ("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT)
    said = run(*command, "--shard", "0/2").stdout
    for status, advice in [(403, "write and delete"), (500, "tried 2 times")]:
        bucket.relay.fault = lambda number, request, status=status: status if request.method == "PUT" else None
        done = run(*command, status=3)
        assert advice in done.stderr
        said += done.stdout + done.stderr
    stored = b"".join(bucket.read(name) for name in bucket.names() if not name.endswith("/"))
    assert b'"conditions"' in stored
    for secret in (KEY, SECRET, "upload_id=", "Signature="):
        assert secret not in said + str(bucket.names()) and secret.encode() not in stored


def test_a_push_uploads_what_differs_and_removes_only_stale_files(bucket, datasets, tmp_path):
    whole = shutil.copytree(datasets / "lerobot-v2.1", tmp_path / "whole")
    bucket.write("notes.txt", "mine")
    assert "Would upload" in run("push", whole, bucket.url, "--dry-run").stdout
    assert bucket.names() == ["notes.txt"]
    notes = bucket.digests()
    run("push", whole, bucket.url)
    assert bucket.digests() == digests(whole) | notes

    # Its size stays the same.
    tasks = whole / "meta/tasks.jsonl"
    tasks.write_text(tasks.read_text().replace("e ", "E ", 1))
    (whole / "README.md").write_text("Six takes.\n")
    bucket.relay.requests.clear()
    run("push", whole, bucket.url)
    assert bucket.digests() == digests(whole) | notes
    copied = [text_of(request) for request in bucket.relay.requests if is_copy(request)]
    assert len(copied) == 3 and "meta/info.json" in copied[-1]

    fewer = convert(whole, tmp_path / "fewer", "--episodes", "0:4")
    bucket.relay.fault = flaky
    run("push", fewer, bucket.url)
    assert bucket.digests() == digests(fewer) | notes


@on_s3
def test_python_pushes_and_tells_what_it_did(bucket, datasets, tmp_path):
    first = robospool.push(datasets / "rlds", bucket.url)
    assert first.uploaded == sorted(digests(datasets / "rlds"))
    again = robospool.push(datasets / "rlds", bucket.url)
    assert (again.uploaded, again.unchanged, again.removed) == ([], len(first.uploaded), [])
    bucket.write("notes.txt", "mine")
    other = robospool.push(datasets / "lerobot", bucket.url, dry_run=True)
    assert (other.removed, other.left) == (first.uploaded, ["notes.txt"])
    assert bucket.visible() == sorted([*first.uploaded, "notes.txt"]) == bucket.names()


@on_s3
def test_a_push_names_the_documents_whose_text_it_replaces(bucket, datasets, tmp_path):
    run("push", datasets / "lerobot-v2.1", bucket.url)
    ours = convert(datasets / "lerobot", tmp_path / "ours", "--episodes", "0:4")
    assert run("push", ours, bucket.url).stderr == ""
    for name in ("LICENSE", "README.md"):
        bucket.write(name, "Theirs.\n")
        (ours / name).write_text("Ours.\n")
    assert "would be replaced: LICENSE, README.md" in run("push", ours, bucket.url, "--dry-run").stderr
    assert "were replaced: LICENSE, README.md" in run("push", ours, bucket.url).stderr
    assert bucket.digests() == digests(ours)


@on_s3
def test_a_push_leaves_no_labels_beside_other_episodes(bucket, datasets, tmp_path):
    run("push", datasets / "lerobot", bucket.url)
    bucket.write("meta/labels.jsonl", '{"episode_index": 0, "note": "dropped"}\n')
    before = bucket.digests()
    run("push", datasets / "lerobot", bucket.url)
    fewer = convert(datasets / "lerobot", tmp_path / "fewer", "--drop-episodes", "0")
    assert "meta/labels.jsonl" in run("push", fewer, bucket.url, status=3).stderr
    assert bucket.digests() == before


@on_s3
def test_a_killed_push_goes_on(bucket, datasets):
    run("push", datasets / "rlds", bucket.url)
    command = ("push", datasets / "lerobot", bucket.url)
    kill_at(bucket, lambda request: is_write(request, "moves.json"), *command)
    run("diff", bucket.url, datasets / "rlds", "--exact")
    bucket.relay.requests.clear()
    kill_at(bucket, lambda request: is_copy(request) and "episodes" in request.path, *command)
    assert not any(is_write(request, "/pushed/") for request in bucket.relay.requests)
    assert not {"dataset_info.json", "meta/info.json"} & set(bucket.visible())
    run(*command)
    assert bucket.digests() == digests(datasets / "lerobot")


@on_s3
def test_a_push_refuses_unfinished_work_and_taken_names(bucket, datasets, tmp_path):
    half = convert(datasets / "rlds", tmp_path / "half", *LEROBOT, "--shard", "0/2")
    assert "unfinished" in run("push", half, bucket.url, status=3).stderr
    for name in ("meta/stats.json", "data/chunk-000/file-099.parquet"):
        bucket.write(name, "mine")
        assert name in run("push", datasets / "lerobot", bucket.url, status=3).stderr
        assert bucket.names() == [name]
        bucket.delete(name)
    run("convert", datasets / "rlds", "-o", bucket.url, *LEROBOT, "--shard", "0/2")
    assert "unfinished" in run("push", datasets / "lerobot", bucket.url, status=3).stderr
    assert bucket.visible() == []
