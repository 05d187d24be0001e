import os
import re
import subprocess
import sys

import pytest

from support.command import BUILD, COMMAND, ROOT, inspect, run, sample

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_examples_use_flags_that_exist():
    text = "\n".join(block for page in PAGES for block in blocks(page)).replace("\\\n", " ")
    examples = re.findall(r"\brobospool ([a-z]+) ([^#&|\n]*)", text)
    helps = {command: run(command, "--help").stdout for command in {command for command, _ in examples}}
    assert "convert" in helps
    for command, arguments in examples:
        for flag in re.findall(r"(?<!\S)--[\w-]+", arguments):
            assert re.search(rf"{flag}\s", helps[command]), (command, flag)


@pytest.mark.parametrize("page", ["README.md", "docs/converting.md"])
def test_the_first_conversion_runs(tmp_path, page):
    environment = {**os.environ, "PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    script = next(block for block in blocks(ROOT / page) if "robospool sample" in block)
    # The viewer would wait for Ctrl-C.
    script = script.replace("robospool view", "robospool view --help")
    assert "The same data" in subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment, text=True)


def test_the_readmes_examples_run(tmp_path):
    shell, python = (next(block for block in blocks(PAGES[0]) if word in block) for word in ("inspect", "import"))
    tiny = ("--episodes", 4, "--steps", 6, "--picture-size", "32x48")
    sample(tmp_path / "droid", "droid", *tiny)
    for name in ("tuesday", "master", "my-recording", "crashed-recording"):
        sample(tmp_path / name, "ur5e", *tiny)
    (tmp_path / "review.csv").write_text("episode,drop\n1,true\n")

    environment = {**os.environ, "PATH": f"{COMMAND.parent}:{os.environ['PATH']}", "PYTHONPATH": str(BUILD)}
    subprocess.run(["sh", "-ec", shell], cwd=tmp_path, env=environment, check=True)
    subprocess.run([sys.executable, "-c", python], cwd=tmp_path, env=environment, check=True)
    assert [inspect(tmp_path / name)["episodes"] for name in ("master", "recovered")] == [7, 4]
    assert 0 < inspect(tmp_path / "droid-lerobot")["episodes"] <= 4
