"""Seeded histories of one dataset, with other people's files and links scattered through it and its jobs killed.

After each job, every foreign byte must be where it was put, and every episode that was saved must be there once.
"""

import os
import random
import shutil

import pytest

from support.command import run
from support.faults import count_changes, run_with_fault
from support.numbered import TARGETS, make, make_and_die, numbers_in, saved_in

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

NAMES = ["notes.txt", "calibration.yaml", "uv.lock", "demo.mp4", "run.json", ".hidden", "LICENSE", "plots/loss.png"]


class History:
    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.target = TARGETS[seed % len(TARGETS)]
        self.made = 0
        self.episodes = self.new_numbers()
        self.out = make(folder / "out", self.episodes, camera=True, format=self.target)
        self.files, self.links = {}, {}

    def new_numbers(self):
        first, self.made = self.made, self.made + self.random.randint(1, 2)
        return list(range(first, self.made))

    def scatter(self):
        folders = [self.out, *(path for path in sorted(self.out.rglob("*")) if path.is_dir() and not path.is_symlink())]
        folders = [path for path in folders if not any(part[0] == "." for part in path.relative_to(self.out).parts)]
        for _ in range(self.random.randint(1, 3)):
            path = self.random.choice(folders) / self.random.choice(NAMES)
            if os.path.lexists(path):
                continue
            path.parent.mkdir(exist_ok=True)
            content = self.random.randbytes(8).hex()
            kind = self.random.choice(["file", "file", "link to a file", "link to a folder", "link to nothing"])
            outside = self.folder / f"outside-{content}"
            if kind == "file":
                self.put(path, content)
                continue
            if kind != "link to nothing":
                self.put(outside / "kept" if kind == "link to a folder" else outside, content)
            path.symlink_to(outside)
            self.links[path] = outside

    def put(self, path, content):
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
        self.files[path] = content

    def run_killed(self, *command):
        """Kills the job at a random change, and then completes it as a user would."""
        trial = shutil.copytree(self.out, self.folder / "trial/out", symlinks=True)
        changes = count_changes(*(trial if word == self.out else word for word in command))
        shutil.rmtree(trial.parent)
        run_with_fault("kill", self.random.randint(max(1, changes - 70), changes), *command)
        self.verify_foreign()
        if any((self.out / ".robospool" / name).exists() for name in ("moves.json", "done.json")):
            run("finish", self.out)

    def append(self):
        numbers = self.new_numbers()
        command = ("convert", make(self.folder / f"more-{self.made}", numbers, camera=True), "-o", self.out, "--append")
        self.run_killed(*command)
        if numbers_in(self.out) == self.episodes:
            run(*command)
        self.episodes += numbers

    def record(self):
        numbers = self.new_numbers()
        make_and_die(self.out, numbers, camera=True, append=True)
        self.scatter()
        self.run_killed("finish", self.out)
        if saved_in(self.out):
            assert (numbers_in(self.out), saved_in(self.out)) == (self.episodes, numbers)
            run("finish", self.out)
        self.episodes += numbers

    def overwrite(self):
        """Refused while anything foreign can be seen, and done once that has been moved away."""
        numbers = self.new_numbers()
        job = self.random.choice(["convert", "repair"])
        source = make(self.folder / f"new-{self.made}", numbers, camera=True)
        command = (job, source, "-o", self.out, "--overwrite", "--to", self.target)
        in_the_way = [
            path
            for path in [*self.files, *self.links]
            if path.is_relative_to(self.out) and path.name != ".hidden" and "unfinished-recording" not in path.parts
        ]
        if in_the_way:
            run(*command, status=3)
            self.verify()
        for path in in_the_way:
            path.unlink()
            self.files.pop(path, None), self.links.pop(path, None)
        self.run_killed(*command)
        assert numbers_in(self.out) in (self.episodes, numbers)
        run(*command)
        self.episodes = numbers

    def write_statistics(self):
        if self.target.startswith("lerobot"):
            self.run_killed("stats", self.out, "--write")

    def where(self, path):
        """A take's folder that holds something foreign is kept under another name."""
        if os.path.lexists(path) or "unfinished-recording" not in path.parts:
            return path
        take = path.parts.index("unfinished-recording") + 1
        homes = self.out.glob(f"unfinished-recording/finished-{path.parts[take]}*")
        return max((home.joinpath(*path.parts[take + 1 :]) for home in homes), default=path)

    def verify_foreign(self):
        self.files = {self.where(path): content for path, content in self.files.items()}
        self.links = {self.where(path): target for path, target in self.links.items()}
        assert {path: path.read_text() for path in self.files} == self.files
        assert {path: path.readlink() for path in self.links} == self.links

    def verify(self):
        self.verify_foreign()
        assert numbers_in(self.out) == self.episodes


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROBOSPOOL_HISTORIES", 5))))
def test_no_foreign_byte_and_no_saved_episode_is_lost(tmp_path, seed):
    history = History(tmp_path, seed)
    jobs = [history.append, history.record, history.overwrite, history.write_statistics]
    for job in history.random.sample(jobs * 2, 8):
        history.scatter()
        job()
        history.verify()
