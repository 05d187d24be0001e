# shellcheck shell=bash
# Sourced by the other scripts here. It sets up the wheel's compiler and libraries, once for each content of the files
# that pin them, and leaves them in the environment.

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
pins=$(cat "$here"/{packages.yml,sources.txt,requirements.txt,environment.sh} | sha256sum | cut -c -12)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/robospool/wheel/$pins
prefix=$cache/libraries
target=x86_64-conda-linux-gnu

export PATH=$cache/python3.11/bin:$prefix/$target/bin:$prefix/bin:$PATH
export CC=$target-gcc CXX=$target-g++
export CFLAGS="-fPIC -ffunction-sections -fdata-sections -isystem $prefix/include" CXXFLAGS="-isystem $prefix/include"
export LDFLAGS="-L$cache/old-libstdc++/link -L$prefix/lib -Wl,-rpath-link,$prefix/lib,--as-needed,--gc-sections,--exclude-libs,ALL"
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig CMAKE_PREFIX_PATH=$prefix
unset PKG_CONFIG_PATH CPPFLAGS

conda_env() { "$here/../conda-env.sh" "$@"; }

# Unpacks a row of sources.txt in the current folder. Debian keeps the makers' archives, so a machine that reaches only
# its own Debian mirror takes them there.
unpack() {
  local digest url in_debian mirror
  read -r _ _ _ digest url in_debian < <(grep "^$1 " "$here/sources.txt")
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1) || true
  { [[ $mirror ]] && curl -fsSL -o archive "$mirror$in_debian"; } || curl -fsSL -o archive "$url"
  sha256sum --quiet --check <<<"$digest archive"
  tar -xf archive --strip-components=1
}

install_packages() {
  conda_env "$prefix" --no-deps --file "$here/packages.yml"
  rm -f "$prefix"/lib/gcc/$target/*/specs # It would write this folder into every library's search path.
  conda_env "$cache/python3.11" python=3.11 pip make pkg-config curl tar xz
  "$cache/python3.11/bin/python" -m pip install --quiet -r "$here/requirements.txt"
  for other in 3.10 3.12; do conda_env "$cache/python$other" --no-deps "python=$other"; done
}

# A process must have one libstdc++, the host's. As manylinux's own compilers do, link against the oldest that a host
# may have, and take only what that lacks from the compiler's archive.
install_libstdcxx() {
  local old=$cache/old-libstdc++
  conda_env "$old" --no-deps libstdcxx-ng=7.5.0=h6de172a_20
  mkdir -p "$old/link"
  echo "GROUP($old/lib/libstdc++.so.6 $("$CXX" -print-file-name=libstdc++.a))" >"$old/link/libstdc++.so"
}

# It reads and writes MP4 alone, with the codecs that such files hold. It becomes a hidden part of the engine.
install_ffmpeg() {
  unpack ffmpeg
  ./configure --prefix="$prefix" --cc="$CC" --cxx="$CXX" --host-cc="$CC" --enable-gpl --enable-pic --disable-debug \
    --disable-autodetect --disable-everything --disable-programs --disable-doc --disable-network \
    --disable-avdevice --disable-avfilter --disable-swresample --enable-pthreads --enable-zlib \
    --enable-libx264 --enable-libx265 --enable-libsvtav1 --enable-libdav1d --enable-libvpx \
    --enable-protocol=file --enable-demuxer=mov --enable-muxer=mp4 \
    --enable-encoder=libx264,libx265,libsvtav1,libvpx_vp9,mpeg4 \
    --enable-decoder=h264,hevc,libdav1d,vp9,vp8,mpeg4,h263,mpeg1video,mpeg2video,mjpeg,png,prores,ffv1,rawvideo
  make -j "$(nproc)" install
}

# conda-forge's brings Kerberos, SSH and ICU. The engine finds the host's certificates, and OpenSSL's settings are not read.
install_curl() {
  unpack curl
  ./configure --prefix="$prefix" --host=$target --disable-static --with-openssl --without-ca-bundle --without-ca-path \
    --disable-openssl-auto-load-config --without-{libpsl,libidn2,nghttp2,brotli,zstd,zlib} \
    --disable-{docs,manual,dict,file,ftp,gopher,imap,ipfs,ldap,mqtt,pop3,rtsp,smb,smtp,telnet,tftp,websockets} \
    CFLAGS=-O2 CPPFLAGS="-I$prefix/include"
  make -j "$(nproc)" -C lib install
  make -C include install
}

configure_static() {
  cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@"
}

install_highway() {
  unpack highway
  configure_static -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
  ninja -C build install
}

# The decoder alone, as a hidden part of the engine: conda-forge's libjxl needs a newer libstdc++ than a host may have.
# Brotli and Little CMS only let it configure.
install_libjxl() {
  unpack libjxl
  conda_env "$PWD/unused" brotli lcms2
  configure_static -DCMAKE_PREFIX_PATH="$PWD/unused" -DJPEGXL_FORCE_SYSTEM_{BROTLI,HWY,LCMS2}=ON -DJPEGXL_BUNDLE_LIBPNG=OFF \
    -DJPEGXL_ENABLE_{BENCHMARK,BOXES,DOXYGEN,EXAMPLES,JNI,JPEGLI,MANPAGES,OPENEXR,SJPEG,SKCMS,TOOLS,TRANSCODE_JPEG}=OFF
  ninja -C build jxl_dec
  cp -r lib/include/jxl build/lib/include/jxl "$prefix/include"
  cp build/lib/libjxl_dec.a "$prefix/lib"
  printf '%s\n' 'Name: libjxl' 'Description: The decoder' 'Version: 0' 'Requires: libhwy' "Libs: -L$prefix/lib -ljxl_dec" \
    >"$prefix/lib/pkgconfig/libjxl.pc"
}

for step in packages libstdcxx highway libjxl ffmpeg curl; do
  [[ -f $cache/$step/.done ]] && continue
  echo "Preparing the wheel's $step in $cache" >&2
  rm -rf "${cache:?}/$step"
  mkdir -p "$cache/$step"
  (
    cd "$cache/$step"
    trap 'tail -n 20 "$cache/$step.log" >&2' EXIT
    "install_$step" >"$cache/$step.log" 2>&1
    trap - EXIT
  )
  touch "$cache/$step/.done"
done
