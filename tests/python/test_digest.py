"""A function's digest is the same in any process, and changes with all that the function reaches."""

import os
import subprocess
import sys

import pytest

from robospool._digest import digest_of
from support.command import BUILD

HELPERS = """
import enum
OFFSET = 10
class Side(enum.Enum):
    LEFT = 11
def shift(x):
    return x + OFFSET + Side.LEFT.value
"""
PROGRAM = """
import collections, dataclasses, functools, logging, pathlib, re, threading
import numpy as np
import helpers
from robospool._digest import digest_of

LIMIT, NAMES, LOG, LOCK = 20, {"a", "b", "c21"}, logging.getLogger("x"), threading.Lock()
PATTERN, FOLDER, TABLE = re.compile("p22"), pathlib.Path("f23"), collections.defaultdict(list, k=[24])

@dataclasses.dataclass
class Model:
    weights: np.ndarray
    @property
    def bias(self):
        return 25
    @staticmethod
    def gain():
        return 26
    def __call__(self, x):
        return self.weights * x * self.gain() + self.bias

@functools.cache
def cached(x):
    return 27 if x < 1 else cached(x - 1)

def make(scale, model):
    def function(episode, factor=28, *, more=29):
        import lazy
        with LOCK:
            LOG.debug("%s", (NAMES, PATTERN, FOLDER, TABLE))
        return [helpers.shift(model(x)) * scale * cached(LIMIT) * lazy.N + np.sqrt(30) for x in episode]
    return function

function = functools.partial(make(31, Model(np.full(5000, 32.0))), more=33)
before = digest_of(function)
function([1])
assert digest_of(function) == before
print(before)
"""
FILES = {"helpers.py": HELPERS, "lazy.py": "N = 34", "main.py": PROGRAM}


def digest_in(folder, change=lambda text: text, seed="0"):
    folder.mkdir(exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(change(text))
    environment = os.environ | {"PYTHONPATH": str(BUILD), "PYTHONHASHSEED": seed}
    return subprocess.check_output([sys.executable, "-B", folder / "main.py"], env=environment)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return digest_in(tmp_path_factory.mktemp("original"))


def test_it_is_the_same_in_another_process_folder_and_line(original, tmp_path):
    assert digest_in(tmp_path, lambda text: "# A comment.\n\n" + text, seed="7") == original


@pytest.mark.parametrize("number", [10, 11, *range(20, 35)])
def test_every_value_that_it_reaches_counts(original, tmp_path, number):
    assert digest_in(tmp_path, lambda text: text.replace(str(number), "99")) != original


def test_what_cannot_be_examined_never_matches():
    values = (number for number in range(3))
    assert digest_of(lambda: next(values)) != digest_of(lambda: next(values))
