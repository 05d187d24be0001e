import re
import shlex
import shutil
import subprocess

from support.command import COMMAND, run


def commands():
    return re.findall(r"^  (\w+) ", run("--help").stdout.split("Commands:")[1].split("Examples:")[0], re.MULTILINE)


def test_each_command_has_an_example():
    assert {"inspect", "convert", "check", "view"} <= set(commands())
    for command in commands():
        assert f"robospool {command}" in run(command, "--help").stdout.split("Examples:")[1]


def test_wrong_usage_exits_with_2():
    assert "Commands:" in run(status=2).stderr
    assert "--help" in run("inspect", ".", "--no-such-flag", status=2).stderr


def test_bash_completes_commands_and_flags():
    def completed(*words):
        script = f"""source <("$0" completion); COMP_WORDS=(robospool "$@"); COMP_CWORD={len(words)}
                     _robospool; echo "${{COMPREPLY[@]}}" """
        return subprocess.check_output(["bash", "-c", script, COMMAND, *words], text=True).split()

    assert completed("conv") == ["convert"]
    assert completed("convert", "src", "--drop") == ["--drop-episodes", "--drop"]
    assert completed("convert", "s") == []


def test_the_examples_of_the_help_run(tmp_path):
    lines = run("--help").stdout.split("Examples:")[1].splitlines()
    examples = [shlex.split(line.strip().split("   ")[0])[1:] for line in lines if line.startswith("  robospool")]
    run(*examples[0], "--episodes", 2, "--steps", 8, "--picture-size", "32x48", cwd=tmp_path)
    for words in examples[1:]:
        if "demo" in words and "view" not in words:
            run(*words, cwd=tmp_path)
            shutil.rmtree(tmp_path / "out", ignore_errors=True)
    assert (tmp_path / "clean").is_dir()
