"""What would keep 64 cores from being busy, measured with 64 threads on the cores that there are.

A thread that waits only for a core counts as ready, so the ready threads at each moment tell how many cores the job
could have used then. The waits for locks are overstated: on few cores, a thread that holds one is often set aside.
"""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from harness import BUILD, COMMAND, OFFLINE, PEERS, ROOT, Bench, print_table

THREADS = 64
SAMPLE_SECONDS = 0.02


def status_of(task: Path) -> list[str]:
    """The fields of its `stat` from the state on."""
    return (task / "stat").read_text().rpartition(")")[2].split()


def ready_threads(process: Path) -> int:
    ready = 0
    for task in process.glob("task/*"):
        with suppress(OSError):  # It may end at any moment.
            ready += status_of(task)[0] == "R"
    return ready


def watch(process: subprocess.Popen[bytes]) -> list[tuple[float, int]]:
    """Until it ends: the CPU seconds since the sample before, and the threads that are ready."""
    folder, samples, before = Path(f"/proc/{process.pid}"), [], 0.0
    while process.poll() is None:
        ready = ready_threads(folder)
        cpu = sum(map(int, status_of(folder)[11:13])) / os.sysconf("SC_CLK_TCK")
        samples.append((cpu - before, min(max(ready, 1), THREADS)))
        before = cpu
        time.sleep(SAMPLE_SECONDS)
    return samples


def profile(bench: Bench, probe: Path, *command: object) -> tuple[object, ...]:
    totals = probe.with_name("totals.json")
    env = {
        "LD_PRELOAD": probe,
        "LOCK_PROBE_FILE": totals,
        "PYTHONPATH": BUILD,
        "ROBOSPOOL_CACHE": bench.scratch("index"),
    }
    with probe.with_name("messages").open("w+") as messages:
        process = subprocess.Popen(
            list(map(str, command)), stdout=messages, stderr=messages, env={**os.environ, **OFFLINE, **env}
        )
        started = time.perf_counter()
        samples = watch(process)
        wall = time.perf_counter() - started
        if process.returncode != 0:
            messages.seek(0)
            raise RuntimeError(f"{command} ended with {process.returncode}:\n{messages.read()[-4000:]}")
    locks = json.loads(totals.read_text())
    cpu = sum(seconds for seconds, _ in samples)
    return (
        cpu,
        100 * sum(seconds for seconds, ready in samples if ready == 1) / cpu,
        cpu / sum(seconds / ready for seconds, ready in samples),
        locks["busiest"] / cpu,
        locks["waits"] / cpu,
        100 * locks["waited"] / (THREADS * wall),
    )


def run(bench: Bench) -> None:
    probe = bench.scratch("probe") / "lock_probe.so"
    probe.parent.mkdir()
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", probe, ROOT / "bench/lock_probe.c", "-ldl"], check=True)

    episodes, steps, batches = (8, 10, 2) if bench.quick else (128, 100, 200)
    rlds = bench.repeated(bench.sample("droid", "--episodes", 4, "--steps", steps), episodes)
    lerobot = bench.made_by("convert", rlds, "--to", "lerobot")

    def converting(source: Path, target: str) -> tuple[object, ...]:
        return COMMAND, "convert", source, "-o", bench.scratch(target), "--to", target, "--threads", THREADS

    def loading(source: Path) -> tuple[object, ...]:
        options = json.dumps({"shuffle": True, "threads": THREADS})
        return ROOT / ".venv/bin/python", PEERS / "robospool_epoch.py", source, batches, options

    jobs = {
        "convert-rlds": ("RLDS to LeRobot", converting(rlds, "lerobot")),
        "convert-lerobot": ("LeRobot to RLDS", converting(lerobot, "rlds")),
        "load-rlds": ("Loading RLDS, shuffled", loading(rlds)),
        "load-lerobot": ("Loading LeRobot, shuffled", loading(lerobot)),
    }
    header = [
        "Job",
        "CPU, s",
        "Serial share, %",
        "Cores that it could use",
        "Takings of the busiest lock in a CPU second",
        "Waits in a CPU second",
        "Threads' time in waits, %",
    ]
    rows = [(name, *profile(bench, probe, *command)) for key, (name, command) in jobs.items() if bench.wants(key)]
    print_table(f"{episodes} DROID-shaped episodes of {steps} steps, on {THREADS} threads", header, rows)
