# What robospool needs to build, from conda-forge. It takes no root.
# `make` installs it in .conda/ where the system's libraries will not do. docs/installing.md has the other ways.
name: robospool
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - numpy
  - gcc=14
  - gxx=14
  - conda-gcc-specs
  - binutils
  - ccache
  - cmake>=3.25
  - ninja
  - pkg-config
  - patchelf
  - ffmpeg=*=gpl*
  - svt-av1>=3
  - libjpeg-turbo
  - libpng
  - libtiff
  - libdeflate
  - isa-l
  - xxhash
  - hdf5
  - blosc
  - zstd
  - liblzf
  - libzip
  - libjxl
  - libsqlite
  - lz4-c
  - bzip2
  - libcurl
  - cpp-httplib
  - fmt
  - nlohmann_json
  - yaml-cpp
  - tomlplusplus
  - cli11
  - gtest
  - gmock
  # pkg-config follows libtiff's own requirements.
  - zlib
  - liblzma-devel
