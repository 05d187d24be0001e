"""The loader as a guest in a process: threads, signals, fork and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import pytest

from robospool import Loader
from support.command import BUILD
from support.loading import MODES, assert_same, epoch_of, small_buffers, steps_in


def thread_count():
    return len(os.listdir("/proc/self/task"))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("shuffle", MODES)
def test_threads_live_only_while_an_iterator_does(ur5e, shuffle):
    loader = Loader(ur5e, 4, threads=8, **small_buffers(shuffle))
    before = thread_count()
    batches = iter(loader)
    next(batches)
    assert thread_count() >= before + 6
    del batches
    assert thread_count() <= before + 2  # A thread that has been joined may be listed for a moment more.


def test_ctrl_c_gets_through_a_long_wait_and_loses_no_batch(ur5e):
    # Some minutes of decoding stand before the first batch.
    options = {"epoch_steps": 10**6, "shuffle": "block", "shuffle_memory": "50GB", "memory": "100GB", "block_steps": 1}
    loader = Loader(ur5e, 1000, features=ur5e.cameras, resize=(4000, 4000), crop=(1, 1), **options)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        next(iter(loader))
    assert loader.state_dict()["batch"] == 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("shuffle", MODES)
def test_a_forked_child_goes_on_where_its_parent_stood(dataset, shuffle):
    loader = Loader(dataset, 8, **small_buffers(shuffle))
    following, expected = epoch_of(loader, 1), epoch_of(loader, 0)
    loader.set_epoch(0)
    batches = iter(loader)
    list(islice(batches, 2))

    def go_on():
        assert_same(batches, expected[2:])
        assert_same(loader, following)

    child = multiprocessing.get_context("fork").Process(target=go_on, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    go_on()


def test_python_may_end_while_a_daemon_thread_loads(made):
    script = """
import sys, threading, robospool
loader = robospool.Loader(robospool.open(sys.argv[1]), 4, resize=(500, 500), epoch_steps=10**9)
begun = threading.Event()
threading.Thread(target=lambda: any(begun.set() for batch in loader), daemon=True).start()
begun.wait()
"""
    for path in made.values():
        subprocess.run([sys.executable, "-c", script, path], cwd=BUILD, check=True, timeout=60)


def test_a_loader_can_be_sent_to_a_new_process(droid):
    loader = Loader(droid, 8, rank=1, world_size=2)
    loader.set_epoch(4)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(steps_in, [loader]) == steps_in(loader)


@pytest.mark.parametrize("shuffle", MODES[1:])
def test_memory_stays_flat_over_20_epochs(dataset, shuffle):
    loader = Loader(dataset, 8, features=dataset.cameras[:1], resize=(128, 128), shuffle=shuffle, threads=2)
    resident = []
    for epoch in range(20):
        loader.set_epoch(epoch)
        epoch_bytes = sum(array.nbytes for batch in loader for array in batch.values())
        resident.append(resident_bytes())
    assert resident[-1] - max(resident[:5]) < epoch_bytes
