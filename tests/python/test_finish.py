"""Whatever happens to a recording, `finish` makes a dataset of the episodes that it saved, and deletes none."""

import resource
import shutil
import subprocess

import pytest

import robospool
from support.command import COMMAND, run
from support.faults import run_with_fault
from support.files import digests
from support.numbered import TARGETS, add, features, make, make_and_die, numbers_in, saved_in

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.mark.parametrize("target", TARGETS)
def test_a_removed_take_leaves_a_gap_and_no_more(tmp_path, target):
    out = make_and_die(tmp_path / "out", [0, 1, 2], format=target)
    shutil.rmtree(out / "unfinished-recording/episode-000001")
    make_and_die(out, [3], append=True)
    shutil.rmtree(out / "unfinished-recording/episode-000000")
    run("finish", out)
    assert numbers_in(out) == [2, 3] and not (out / "unfinished-recording").exists()


@pytest.mark.parametrize("content", [None, "", '{"version": 1, "to": "ler'])
@pytest.mark.parametrize("earlier", [[], [7]])
def test_the_episodes_tell_what_their_lost_terms_would(tmp_path, content, earlier):
    out = make_and_die(make(tmp_path / "out", earlier, format="rlds"), [0, 1], append=True, format="rlds")
    terms = out / "unfinished-recording/recording.json"
    terms.unlink() if content is None else terms.write_text(content)
    run("finish", out)
    assert numbers_in(out) == [*earlier, 0, 1]


def test_a_damaged_take_is_named_and_the_others_wait(tmp_path):
    out = make_and_die(tmp_path / "out", [0, 1])
    (out / "unfinished-recording/episode-000001/meta/info.json").unlink()
    before = digests(out)
    assert "episode-000001" in run("finish", out, status=3).stderr
    assert before.items() <= digests(out).items()


def test_what_was_put_among_the_takes_stays(tmp_path):
    out = make_and_die(tmp_path / "out", [0, 1])
    for name in ("unfinished-recording/log.txt", "unfinished-recording/episode-000001/note.txt", "README.md"):
        (out / name).write_text(f"text of {name}\n")
    run("finish", out)
    assert numbers_in(out) == [0, 1] and "text of README.md" in (out / "README.md").read_text()
    assert {file.name for file in out.rglob("*.txt")} == {"log.txt", "note.txt"}
    assert "already finished" in run("finish", out, status=3).stderr


def test_an_exception_leaves_the_dataset_that_was_to_be_replaced(tmp_path):
    out = make(tmp_path / "out", [0, 1, 2])
    with pytest.raises(ZeroDivisionError), robospool.Writer(out, fps=10, features=features(), overwrite=True) as writer:
        add(writer, [7])
        _ = 1 / 0
    assert (numbers_in(out), saved_in(out)) == ([0, 1, 2], [7])
    assert "--overwrite" in run("finish", out, status=2).stderr
    with pytest.raises(robospool.UsageError, match="was to replace"):
        robospool.Writer(out, append=True)
    assert robospool.finish(out, overwrite=True).episodes == 1
    assert numbers_in(out) == [7]


def test_a_full_disk_names_the_way_out(tmp_path):
    out = make_and_die(make(tmp_path / "out", [0]), [1, 2], append=True)
    stopped = run_with_fault("full", 6, "finish", out)
    assert stopped.returncode == 3 and f"robospool finish {out} -o" in stopped.stderr
    before = digests(out)
    run("finish", out, "-o", tmp_path / "elsewhere")
    assert numbers_in(tmp_path / "elsewhere") == [1, 2] and digests(out) == before


@pytest.mark.parametrize("target", ["rlds", "hf"])
def test_more_episodes_than_open_files(tmp_path, target):
    out = make_and_die(tmp_path / "out", range(70), format=target)
    subprocess.run(
        [COMMAND, "finish", out], check=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))
    )
    assert numbers_in(out) == list(range(70))
