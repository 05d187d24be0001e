#!/usr/bin/env bash
# Tries dist/robospool-*.whl in a bare Debian 11, which has no compiler and no FFmpeg. It needs root, for chroot.
# Usage: tools/wheel/test.sh [PYTHON_VERSION...], after the set-up that `make test-wheel` does.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/wheel/environment.sh

(($#)) || set -- 3.10 3.14 # The tests need h5py, which has no wheel for 3.15 yet.
home=${XDG_CACHE_HOME:-$HOME/.cache}/robospool
trials=$home/wheel-trials
root=$trials/debian-11
wheel=$(realpath dist/robospool-*.whl)

if [[ ! -f $root/.ready ]]; then
  tools/system-packages.sh debootstrap
  rm -rf "$root"
  mkdir -p "$root"
  debootstrap --variant=minbase --include=ca-certificates bullseye "$root" >"$trials/debootstrap.log"
  touch "$root/.ready"
fi

# The tests run these programs, whose libraries the wheel cannot see.
conda_env "$trials/ffmpeg" 'ffmpeg=8=gpl*' curl
mkdir -p "$trials/programs"
ln -sf "$trials"/ffmpeg/bin/{ffmpeg,ffprobe,curl} "$trials/programs"

# Runs a command in the root. The checkout and the caches are at their usual paths there, and pip's settings apply.
inside() {
  # shellcheck disable=SC2016
  unshare --mount bash -ec '
    root=$1
    shift
    for folder in /dev /proc "$1" "$2"; do mkdir -p "$root$folder" && mount --rbind "$folder" "$root$folder"; done
    cp -L /etc/{hosts,resolv.conf} "$root/etc"
    cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs"
    exec chroot "$root" env -C "$1" PATH=/usr/bin:/bin "${@:3}"' - "$root" "$PWD" "$home" "$@"
}

for version; do
  python=$trials/python$version
  environment=$trials/environment
  conda_env "$python" "python=$version"
  rm -rf "$environment"
  inside "$python/bin/python" -m venv "$environment"
  pip=(inside "$environment/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all:)
  TIMEFORMAT="Python $version: the wheel and NumPy installed in %R s"
  time "${pip[@]}" --no-cache-dir "$wheel"
  inside "$environment/bin/robospool" --version

  "${pip[@]}" 'pip>=25.1'
  [[ $version == 3.10 ]] && oldest=('numpy==1.24.*') || oldest=()
  "${pip[@]}" --group test "${oldest[@]}"
  # The tests want the layout of a build.
  build=$environment/as-built
  mkdir -p "$build/tests"
  ln -s "$environment/bin" "$environment/lib/python$version/site-packages/robospool" "$build"
  "$CC" -shared -fPIC -o "$build/tests/libfaults.so" tests/support/faults.c -ldl
  pytest=(inside PATH="$trials/programs:/usr/bin:/bin" ROBOSPOOL_BUILD="$build" ROBOSPOOL_REFERENCE="$PWD/build/reference"
    "$environment/bin/python" -m pytest -q -p no:cacheprovider)
  # The viewer's page needs Chromium, and the C++ library is not in the wheel.
  "${pytest[@]}" --ignore=tests/{interop,wheel,public,viewer/test_page.py}
  "${pytest[@]}" tests/interop/test_stores.py --deselect tests/interop/test_stores.py::test_huggingface_hub_can_use_the_mock_hub
done

# On the host: what the wheel holds, the certificates, and other libraries in the same process.
rm -rf "$trials/installed"
python -m pip install --quiet --no-deps --target "$trials/installed" "$wheel"
ROBOSPOOL_BUILD=$trials/installed .venv/bin/python -m pytest -q tests/wheel tests/interop/test_neighbours.py
