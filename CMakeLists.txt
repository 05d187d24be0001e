cmake_minimum_required(VERSION 3.25)
project(robospool VERSION 0.2.0 LANGUAGES C CXX)

option(ROBOSPOOL_TESTS "Build the C++ tests" OFF)
option(ROBOSPOOL_WERROR "Treat compiler warnings as errors" OFF)
option(ROBOSPOOL_UNITY "Compile each folder as one translation unit" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${ROBOSPOOL_WERROR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
# GCC 12 reports overlaps and overruns inside std::string and std::vector that cannot happen.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-restrict;-Wno-maybe-uninitialized;-Wno-stringop-overflow>")

# The build tree has the layout of the installed Python package, so that it can be imported as it is.
set(PACKAGE_DIR ${CMAKE_BINARY_DIR}/robospool)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(SKBUILD)
  set(ENGINE_DESTINATION robospool/lib)
else()
  set(ENGINE_DESTINATION lib/robospool)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
include(cmake/Dependencies.cmake)
include(cmake/Arrow.cmake)
include(cmake/Unity.cmake)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/src/(cli|python|public|formats/hdf5/library)/[^/]*$")
file(GLOB page_files CONFIGURE_DEPENDS web/*)
add_custom_command(
  OUTPUT page_files.cpp DEPENDS ${page_files} cmake/EmbedPage.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/web -DOUTPUT=page_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
add_library(robospool SHARED ${engine_sources} ${CMAKE_BINARY_DIR}/page_files.cpp)
target_include_directories(robospool PUBLIC src)
target_compile_options(robospool PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_options(robospool PRIVATE LINKER:-Bsymbolic-functions) # Fewer symbols to look up at every start.
target_link_libraries(robospool PUBLIC ${ROBOSPOOL_PUBLIC_LIBRARIES} PRIVATE ${ROBOSPOOL_PRIVATE_LIBRARIES})
set_target_properties(robospool PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR}/lib INSTALL_RPATH $ORIGIN)
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS ROBOSPOOL_VERSION="${PROJECT_VERSION}")
compile_by_folder(robospool)
set_source_files_properties(${CMAKE_BINARY_DIR}/page_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
include(cmake/Recipes.cmake)
install(TARGETS robospool LIBRARY DESTINATION ${ENGINE_DESTINATION})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX /main.cpp$)
add_library(robospool_command SHARED ${cli_sources})
target_link_libraries(robospool_command PRIVATE robospool CLI11::CLI11)
compile_by_folder(robospool_command)
# CLI11 is slow to optimise, but with no optimising at all it adds 15 ms to every start.
target_compile_options(robospool_command PRIVATE -Og -fvisibility-inlines-hidden)
target_link_options(robospool_command PRIVATE LINKER:-Bsymbolic-functions)
# The version tells it from that of another Python's robospool under the same prefix.
set_target_properties(robospool_command PROPERTIES OUTPUT_NAME robospool_command-${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR}/lib INSTALL_RPATH $ORIGIN)
install(TARGETS robospool_command LIBRARY DESTINATION ${ENGINE_DESTINATION})

add_executable(robospool_cli src/cli/main.cpp)
target_include_directories(robospool_cli PRIVATE src)
target_link_libraries(robospool_cli PRIVATE robospool_command)
set_target_properties(robospool_cli PROPERTIES OUTPUT_NAME robospool RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include(cmake/PythonPackage.cmake)
include(cmake/Hdf5.cmake)
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(ROBOSPOOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/floor)
endif()
