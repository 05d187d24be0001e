#!/usr/bin/env bash
# Installs the judges of what robospool writes, and of its code, each in an environment of its own.
# Usage: tools/judges.sh [NAME...]   (default: all that the tests use).
# They live outside the checkout, in $ROBOSPOOL_JUDGES.
set -euo pipefail

home=${ROBOSPOOL_JUDGES:-${XDG_CACHE_HOME:-$HOME/.cache}/robospool/judges}

pip_install() { "$prefix/bin/python" -m pip install --quiet "$@"; }

conda_install() { "$(dirname "$0")/conda-env.sh" "$prefix" "$@"; }

# PyPI's PyTorch brings gigabytes of CUDA; conda-forge has CPU builds.
install_lerobot() {
  conda_install python=3.12 pip pytorch-cpu 'torchcodec=*=cpu*' 'torchvision=*=cpu*'
  pip_install 'lerobot[dataset,training]==0.7.1' pytest
}

# The last lerobot that reads v2.1. It borrows PyTorch from the current one.
install_lerobot_v21() {
  "$home/lerobot/bin/python" -m venv --system-site-packages "$prefix"
  pip_install --no-deps lerobot==0.3.3
  pip_install --no-warn-conflicts datasets==3.6.0 'huggingface-hub<1' 'pandas<3' 'pyarrow<22' deepdiff imageio
}

install_tfds() {
  python3 -m venv "$prefix"
  pip_install tensorflow-cpu==2.22.0 tensorflow-datasets==4.9.10 importlib_resources pillow
}

install_datasets() {
  python3 -m venv "$prefix"
  pip_install datasets==5.2.0 pillow
}

# What OpenVLA and Octo run on. It is for `make test-wheel` only.
install_tensorflow_215() {
  conda_install python=3.10 pip
  pip_install tensorflow-cpu==2.15.1 'numpy==1.24.*' h5py 'opencv-python-headless<4.12' av 'pyarrow<22' 'datasets<5'
}

# The next four are for `make bench` only.
install_forge() {
  python3 -m venv "$prefix"
  pip_install 'forge-robotics[lerobot,video]==0.2.0' tensorflow-cpu==2.22.0 tensorflow-datasets==4.9.10 importlib_resources pillow
}

install_lancedb() {
  "$home/lerobot/bin/python" -m venv --system-site-packages "$prefix"
  pip_install lerobot-lancedb==0.3.1 lancedb==0.42.1
}

install_rosbags() {
  "$home/lerobot/bin/python" -m venv --system-site-packages "$prefix"
  pip_install rosbags==0.11.9
}

install_doctor() {
  python3 -m venv "$prefix"
  pip_install lerobot-doctor==0.2.0
}

# Servers for the tests of s3:// and gs://.
install_stores() {
  conda_install minio-server python=3.11 pip
  pip_install gcp-storage-emulator==2026.7.19
}

install_ray() {
  python3 -m venv "$prefix"
  pip_install 'ray[data]==2.60.0'
}

# One version everywhere, since each formats differently; and one that does not spend its time on system headers.
install_clang() { conda_install clang-tools=22 clang=22; }

(($#)) || set -- lerobot lerobot_v21 tfds datasets stores ray
mkdir -p "$home"
exec 9>"$home/.lock"
flock 9
for name; do
  prefix=$home/$name
  recipe=$(declare -f "install_$name" | sha256sum)
  [[ -f $prefix/.recipe && $(<"$prefix/.recipe") == "$recipe" ]] && continue
  echo "Installing the $name judge in $prefix" >&2
  rm -rf "$prefix"
  "install_$name"
  echo "$recipe" >"$prefix/.recipe"
done
