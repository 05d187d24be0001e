"""Calls into a format's own library, which lives in another environment and is slow to import.

Run as a script in that environment, this file is the other end: it answers calls until its input closes.
"""

import importlib
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

JUDGES = Path(os.environ.get("ROBOSPOOL_JUDGES", Path.home() / ".cache/robospool/judges"))
FUNCTIONS = Path(__file__).resolve().parents[1] / "interop/judges"
BUILD = Path(os.environ.get("ROBOSPOOL_BUILD", Path(__file__).resolve().parents[2] / "build"))


class Refused(Exception):
    """The library raised; the message is its traceback."""


class Judge:
    """`judge.call("module.function", ...)` runs that function of tests/interop/judges in the judge's environment."""

    def __init__(self, name):
        self.python = JUDGES / name / "bin/python"
        self.process = subprocess.Popen([self.python, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function, *arguments, **options):
        pickle.dump((function, arguments, options), self.process.stdin)
        self.process.stdin.flush()
        succeeded, value = pickle.load(self.process.stdout)
        if not succeeded:
            raise Refused(value)
        return value

    def close(self):
        self.process.communicate(timeout=60)


def serve():
    # Libraries print, so the answers take a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path[:1] = [str(FUNCTIONS), str(BUILD)]
    while sys.stdin.buffer.peek(1):
        function, arguments, options = pickle.load(sys.stdin.buffer)
        module, name = function.rsplit(".", 1)
        try:
            answer = pickle.dumps((True, getattr(importlib.import_module(module), name)(*arguments, **options)))
        except Exception:
            answer = pickle.dumps((False, traceback.format_exc()))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    serve()
