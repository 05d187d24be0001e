"""What `push` says where Python lacks what it needs. tests/interop has the pushes."""

import os
import sys

from support.command import BUILD, run
from support.servers import LOOPBACK_ONLY


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" $FLAGS "$@"\n')
    (tmp_path / "python3").chmod(0o755)
    (tmp_path / "huggingface_hub.py").write_text("raise ImportError")
    (tmp_path / "work").mkdir()
    (tmp_path / "work/json.py").write_text("raise SystemExit('imported from the working folder')")
    for settings in [
        {"PATH": str(tmp_path), "PYTHONPATH": f"{tmp_path}:{BUILD}"},
        {"PATH": str(tmp_path), "PYTHONPATH": "", "FLAGS": "-S"},
        {"PATH": str(tmp_path / "work")},
    ]:
        environment = os.environ | LOOPBACK_ONLY | settings
        said = run("push", ".", "hf://datasets/lab/cups", status=3, env=environment, cwd=tmp_path / "work").stderr
        assert "pip install 'robospool[hub]'" in said and "Traceback" not in said
