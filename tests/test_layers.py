import shutil
import subprocess
import sys

import pytest

from support.command import ROOT


@pytest.mark.parametrize(
    ("file", "line", "fault"),
    [
        ("jobs/a.cpp", 'if (target.format == "lerobot") return;', 'names the format "lerobot"'),
        ("model/a.h", 'constexpr auto kOld = "lerobot-v2.1";', "names the format"),
        ("views/a.cpp", '#include "formats/lerobot/format.h"', "may not include"),
        ("formats/rlds/a.cpp", '#include "formats/lerobot/format.h"', "may not include"),
        ("model/a.cpp", '#include "views/view.h"', "may not include"),
        ("jobs/a.cpp", '#include "formats/registry.h"\n/// Such as "lerobot".', None),
        ("formats/rlds/a.cpp", 'constexpr auto kName = "rlds";', None),
    ],
)
def test_the_check_of_the_layers(tmp_path, file, line, fault):
    for folder in ("tools", "src/formats/lerobot", "src/formats/rlds", f"src/{file}/.."):
        (tmp_path / folder).resolve().mkdir(parents=True, exist_ok=True)
    (tmp_path / "src" / file).write_text(line + "\n")
    script = shutil.copy(ROOT / "tools/check_layers.py", tmp_path / "tools")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode == 1 and fault in done.stderr) if fault else (done.returncode, done.stderr) == (0, "")
