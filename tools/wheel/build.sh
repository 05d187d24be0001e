#!/usr/bin/env bash
# Makes dist/robospool-*.whl: one wheel for every Python from 3.10 on, which carries all the libraries that it needs.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/wheel/environment.sh

work=build-wheel/$pins
rm -rf "$work"/{plain,repaired}
python -m pip wheel --verbose --no-deps --no-build-isolation --wheel-dir "$work/plain" . \
  -C build-dir="$work" -C cmake.define.CMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -C cmake.define.CMAKE_BUILD_RPATH="$prefix/lib" \
  -C cmake.define.ROBOSPOOL_OTHER_PYTHONS="$cache/python3.10/include/python3.10;$cache/python3.12/include/python3.12"
python -m wheel tags --remove --python-tag cp310 --abi-tag abi3 "$work"/plain/*.whl

# auditwheel copies the libraries in under private names. Following the command's link to its library, it would also
# put a Python script in the command's place.
AUDITWHEEL_LD_LIBRARY_PATH=$prefix/lib auditwheel repair --plat manylinux_2_28_x86_64 --only-plat \
  --exclude 'librobospool_command*' --wheel-dir "$work/repaired" "$work"/plain/*.whl

rm -rf dist
python tools/wheel/add_notices.py "$work"/repaired/*.whl "$cache" dist
