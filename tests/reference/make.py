"""Has each format's own library write the reference datasets, unless they are up to date, and prints their folder.

That is build/reference. $ROBOSPOOL_REFERENCE names one that is already made, which is used as it is and needs no judge.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))

from support.judge import JUDGES  # noqa: E402
from support.offline import OFFLINE  # noqa: E402

# What each judge writes. FAMILY/NAME is made by the function NAME of writers/FAMILY_writer.py.
DATASETS = {
    "lerobot": ["lerobot/ur5e_v30", "lerobot/mixed_v30"],
    # It has datasets 3, which spells a list `Sequence`.
    "lerobot_v21": ["lerobot/so100_v21", "hf/tactile_like"],
    "tfds": ["rlds/droid_like", "rlds/toto_like", "rlds/every_feature"],
    "datasets": ["hf/frames_like", "hf/hub_parquet"],
}
FAMILIES = {name.split("/")[0] for names in DATASETS.values() for name in names}


class NotMade(Exception):
    """The reference datasets cannot be had; the message says what to do."""


def key_for(judges):
    """A digest of all that the datasets depend on: the code here and the judges' recipes."""
    recipes = [judges / judge / ".recipe" for judge in DATASETS]
    if not all(recipe.is_file() for recipe in recipes):
        raise NotMade(
            f"The judges that write the reference datasets are not all in {judges}. Run `tools/judges.sh "
            f"{' '.join(DATASETS)}`, or set ROBOSPOOL_REFERENCE to a folder that tests/reference/make.py has made."
        )
    files = [HERE / "make.py", *sorted(HERE.glob("writers/*.py")), *recipes]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def write_with(python, names, folder):
    with tempfile.TemporaryDirectory() as scratch:
        # Otherwise the order of a set of tasks, and of a protocol buffer's map, changes from run to run.
        repeatable = {"PYTHONHASHSEED": "0", "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"}
        done = subprocess.run(
            [python, HERE / "writers/main.py", folder, *names],
            cwd=scratch,
            env=os.environ | OFFLINE | repeatable | {"HF_HOME": scratch},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    if done.returncode != 0:
        raise NotMade(f"{done.stdout}\n{python} ended with status {done.returncode} while writing {', '.join(names)}.")


def make(folder, judges):
    """Brings `folder` up to date. It appears whole or not at all, and callers may run side by side."""
    key, stamp = key_for(judges), folder / "key"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.is_file() and stamp.read_text() == key:
            return folder
        print(f"Making the reference datasets in {folder}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix=f"{folder.name}-", dir=folder.parent) as staging:
            new = Path(staging, "new")
            new.mkdir()
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda judge: write_with(judges / judge / "bin/python", DATASETS[judge], new), DATASETS))
            (new / stamp.name).write_text(key)
            if folder.exists():
                folder.rename(Path(staging, "old"))
            new.rename(folder)
    return folder


def reference_folder():
    if not (chosen := os.environ.get("ROBOSPOOL_REFERENCE")):
        return make(HERE.parents[1] / "build/reference", JUDGES.resolve())
    if not Path(chosen, "key").is_file():
        raise NotMade(f"ROBOSPOOL_REFERENCE is {chosen}, which tests/reference/make.py did not make. Unset it.")
    return Path(chosen).resolve()


if __name__ == "__main__":
    try:
        print(reference_folder())
    except NotMade as error:
        sys.exit(str(error))
