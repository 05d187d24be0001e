# Every package of conda-forge that builds the wheel or goes into it. Their own dependencies are not installed.
# A library must run on glibc 2.28 and GCC 7's libstdc++, which auditwheel checks. Newer builds of lerc do not.
dependencies:
  # Tools
  - binutils_impl_linux-64=2.46.1=default_hfdba357_103
  - gcc_impl_linux-64=12.4.0=h26ba24d_2
  - gxx_impl_linux-64=12.4.0=h3ff227c_2
  - kernel-headers_linux-64=4.18.0=he073ed8_9
  - ld_impl_linux-64=2.46.1=default_hbd61a6d_103
  - libgcc=16.2.0=ha9f2e26_7
  - libgcc-devel_linux-64=12.4.0=h1762d19_102
  - libstdcxx=16.2.0=h934c35e_7
  - libstdcxx-devel_linux-64=12.4.0=h1762d19_102
  - nasm=2.16.03=h4bc722e_1
  - sysroot_linux-64=2.28=h4ee821c_9
  # Video
  - dav1d-dev=1.5.3=hb03c661_0
  - libdav1d7=1.5.3=hb03c661_0
  - libvpx=1.17.0=hd2095e1_0
  - svt-av1=4.2.0=hd2095e1_1
  - x264=1!164.3095=h7cc23a3_3
  - x265=3.5=h73f68a7_4
  # Stills
  - lerc=4.0.0=h27087fc_0
  - libjpeg-turbo=3.2.0=hb03c661_1
  - libpng=1.6.59=h922cc85_0
  - libtiff=4.7.1=h9d88235_1
  - libwebp-base=1.6.0=hd42ef1d_1
  # Arrays and logs
  - blosc=1.21.6=he440d0b_1
  - hdf5=1.14.6=nompi_h19486de_110
  - libaec=1.1.5=h088129d_0
  - libsqlite=3.54.1=h0737f62_100
  - libzip=1.12.1=h6008cf6_0
  # Compression, checksums and TLS
  - bzip2=1.0.8=hda65f42_10
  - isa-l=2.32.1=hb03c661_0
  - libdeflate=1.25=hd45a770_1
  - liblzf=3.6=hb9d3cd8_3
  - liblzma=5.8.3=hb03c661_1
  - liblzma-devel=5.8.3=hb03c661_1
  - libzlib=1.3.2=h25fd6f3_3
  - lz4-c=1.10.0=hee9eb32_2
  - openssl=3.5.9=h781a0a9_0
  - snappy=1.2.2=h34e00bb_2
  - xxhash=0.8.3=hec8ed23_1
  - zlib=1.3.2=h25fd6f3_3
  - zstd=1.5.7=hb78ec9c_7
  # Text and HTTP
  - cli11=2.7.2=h54a6638_1
  - cpp-httplib=0.43.2=h3b75817_0
  - fmt=12.2.0=h76c4fd7_1
  - nlohmann_json=3.12.0=h54a6638_2
  - tomlplusplus=3.3.0=hcb278e6_0
  - yaml-cpp-static=0.8.0=h59595ed_0
