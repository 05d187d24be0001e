#!/usr/bin/env bash
# Installs whichever of the build's Debian or Ubuntu packages are missing, and of those named as arguments.
# With --possible it installs nothing, and succeeds if this system's packages are new enough and can be had.
set -euo pipefail

packages=(
  g++ make cmake ninja-build ccache pkg-config patchelf git python3-venv python3-dev
  libavcodec-dev libavformat-dev libavutil-dev libswscale-dev
  libturbojpeg0-dev libpng-dev libtiff-dev
  libdeflate-dev libisal-dev libxxhash-dev libcurl4-openssl-dev
  libfmt-dev nlohmann-json3-dev libyaml-cpp-dev libtomlplusplus-dev libcli11-dev libcpp-httplib-dev
  libhdf5-dev libblosc-dev libzstd-dev liblzf-dev libzip-dev libjxl-dev
  libsqlite3-dev liblz4-dev libbz2-dev
  libgtest-dev libgmock-dev
)
[[ ${1-} == --possible ]] || packages+=("$@")

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done

if [[ ${1-} == --possible ]]; then
  # glibc dates the system even before apt has its lists: Debian 12 has 2.36, and Ubuntu 22.04 has 2.35.
  command -v apt-get >/dev/null && dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)" ge 2.36 &&
    { ((EUID == 0 || ${#missing[@]} == 0)) || id -nG | grep -qw sudo || sudo -n true 2>/dev/null; }
  exit
fi

if ! command -v apt-get >/dev/null; then
  echo "No apt-get here: assuming that the equivalents of these packages are installed: ${packages[*]}" >&2
  exit 0
fi
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
