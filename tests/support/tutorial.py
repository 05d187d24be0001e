"""Runs the code blocks of a page of docs/tutorials, so that a test cannot drift from what the reader types."""

import os
import re
import shlex
import subprocess

from support.command import COMMAND, ROOT


class Tutorial:
    """A block is named by words that only it contains. Every block must be taken, in the page's order."""

    def __init__(self, name, folder):
        page = (ROOT / f"docs/tutorials/{name}.md").read_text()
        self.blocks = re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        self.folder = folder
        self.variables = {}
        self.taken = 0

    def text(self, words):
        block = self.blocks[self.taken]
        assert words in block, block
        self.taken += 1
        return block

    def arguments(self, words):
        """Of the block's last command, for one that the test cannot simply run."""
        return shlex.split(self.text(words).replace("\\\n", " ").splitlines()[-1])

    def shell(self, words, **variables):
        environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"} | variables
        done = subprocess.run(
            ["bash", "-ec", self.text(words)], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def python(self, words):
        """The variables of this block and of those before it."""
        before = os.getcwd()
        os.chdir(self.folder)
        try:
            exec(self.text(words), self.variables)
        finally:
            os.chdir(before)
        return self.variables

    @property
    def is_finished(self):
        return self.taken == len(self.blocks)


def value_of(flag, arguments):
    return arguments[arguments.index(flag) + 1]
