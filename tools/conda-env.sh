#!/usr/bin/env bash
# Installs packages of conda-forge in a folder, with no conda tool and no root. conda_env.py has the arguments.
set -euo pipefail

installer=${XDG_CACHE_HOME:-$HOME/.cache}/robospool/rattler-0.30
mkdir -p "$installer"
(
  flock 9
  [[ -f $installer/.ready ]] && exit
  "${PYTHON:-python3}" -c 'import sys; sys.version_info < (3, 10) and sys.exit("Set PYTHON to Python 3.10 or later.")'
  "${PYTHON:-python3}" -m venv "$installer"
  "$installer/bin/python" -m pip install --quiet --disable-pip-version-check 'py-rattler==0.30.*' pyyaml
  touch "$installer/.ready"
) 9>"$installer/.lock"
exec "$installer/bin/python" "$(dirname "$0")/conda_env.py" "$@"
