#!/usr/bin/env bash
# Checks the format and style of every source file. `make lint` sets up what it needs.
# UNITS is a regular expression that chooses among clang-tidy's translation units: UNITS=src_views.
set -euo pipefail

clang=${ROBOSPOOL_JUDGES:-${XDG_CACHE_HOME:-$HOME/.cache}/robospool/judges}/clang/bin
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/python tools/check_layers.py
git ls-files -co --exclude-standard '*.cpp' '*.c' '*.h' | xargs "$clang/clang-format" --dry-run --Werror

# The build's own translation units, which are whole folders, cover every source file.
units=$(.venv/bin/python -c 'import json, sys; print(*{unit["file"] for unit in json.load(sys.stdin)}, sep="\n")' \
  <build/compile_commands.json | grep -vE '/site-packages/|/page_files.cpp$|\.c$' | grep -E "${UNITS:-.}")
xargs -P "$(nproc)" -n 1 "$clang/clang-tidy" -p build --quiet --extra-arg=-Wno-unknown-warning-option --extra-arg=-w \
  <<<"$units"
