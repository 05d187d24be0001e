# Everything but Arrow comes from the system, or from the conda environment whose compiler is in use.

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(ffmpeg IMPORTED_TARGET libavcodec>=59.37 libavformat libavutil libswscale)
endif()
if(NOT ffmpeg_FOUND OR Python_VERSION VERSION_LESS 3.11)
  message(FATAL_ERROR "This build needs Python 3.11 and the headers of FFmpeg 5.1, or later ones. Without them or root, "
                      "run in a clone: make wheel && pip install dist/*.whl")
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in <fmt/core.h>, which older versions compile much faster than <fmt/format.h>.
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PNG REQUIRED)
find_package(BZip2 REQUIRED)

pkg_check_modules(stills REQUIRED IMPORTED_TARGET libturbojpeg libtiff-4)
pkg_check_modules(bytes REQUIRED IMPORTED_TARGET libdeflate libisal libxxhash)
pkg_check_modules(markup REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(logs REQUIRED IMPORTED_TARGET sqlite3 liblz4)
pkg_check_modules(chunks REQUIRED blosc libzstd liblzf libzip libjxl)
set_source_files_properties(src/arrays/chunks.cpp src/formats/zarr/store.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${chunks_INCLUDE_DIRS}")
# Debian compiles these two. Elsewhere they are headers alone, which need no flags.
pkg_check_modules(toml IMPORTED_TARGET tomlplusplus)
pkg_check_modules(http_server cpp-httplib)
set_source_files_properties(src/viewer/http_server.cpp PROPERTIES COMPILE_OPTIONS "${http_server_CFLAGS}")
find_library(CURL_LIBRARY curl REQUIRED)

set(ROBOSPOOL_PUBLIC_LIBRARIES robospool::arrow fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set(ROBOSPOOL_PRIVATE_LIBRARIES PNG::PNG PkgConfig::ffmpeg PkgConfig::stills PkgConfig::bytes PkgConfig::markup
    PkgConfig::logs BZip2::BZip2 $<TARGET_NAME_IF_EXISTS:PkgConfig::toml> ${chunks_LINK_LIBRARIES} ${CMAKE_DL_LIBS}
    ${CURL_LIBRARY} ${http_server_LINK_LIBRARIES})
