# The Python package: in the build tree for the tests, and in the wheel.

# A module that has moved leaves a link to nothing, which mypy would trip over.
file(GLOB old_links ${PACKAGE_DIR}/*.py)
foreach(link ${old_links})
  if(NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB python_sources CONFIGURE_DEPENDS python/robospool/*)
list(FILTER python_sources EXCLUDE REGEX __pycache__)
foreach(source ${python_sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${PACKAGE_DIR}/${name} SYMBOLIC)
endforeach()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB module_sources CONFIGURE_DEPENDS src/python/*.cpp)
nanobind_add_module(robospool_python NB_DOMAIN robospool NB_SUPPRESS_WARNINGS ${module_sources})
target_link_libraries(robospool_python PRIVATE robospool)
compile_by_folder(robospool_python)
set_target_properties(robospool_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR} INSTALL_RPATH $ORIGIN/lib)
# A RUNPATH would hide the interpreter's own search path. In a conda environment, importing robospool would then load the
# system's older libstdc++, and PyTorch could not be imported afterwards.
set(keep_interpreters_path LINKER:--disable-new-dtags)
target_link_options(robospool_python PRIVATE ${keep_interpreters_path})

# The functions' keywords follow from the engine's tables of options.
add_executable(write_keywords tools/write_keywords.cpp)
target_link_libraries(write_keywords PRIVATE robospool)
target_compile_options(write_keywords PRIVATE -O0)
add_custom_command(OUTPUT ${PACKAGE_DIR}/_keywords.py COMMAND write_keywords ${PACKAGE_DIR}/_keywords.py
  DEPENDS write_keywords robospool)
add_custom_target(robospool_keywords DEPENDS ${PACKAGE_DIR}/_keywords.py)
add_dependencies(robospool_python robospool_keywords)

# The same module for the Python whose headers are given, which need not be installed yet. The engine is shared.
# From 3.12 on, one file for the stable ABI serves them all: an interpreter takes it where it finds none of its own.
function(add_module_for_python target headers)
  cmake_path(GET nanobind_ROOT PARENT_PATH nanobind_home)
  add_library(${target} MODULE ${ARGN} ${module_sources} ${nanobind_home}/src/nb_combined.cpp)
  target_include_directories(${target} SYSTEM PRIVATE
    ${headers} ${nanobind_home}/include ${nanobind_home}/ext/robin_map/include)
  target_compile_definitions(${target} PRIVATE NB_DOMAIN=robospool NB_COMPACT_ASSERTIONS)
  target_compile_options(${target} PRIVATE -O1 -fno-strict-aliasing -fvisibility=hidden)
  target_link_options(${target} PRIVATE ${keep_interpreters_path})
  target_link_libraries(${target} PRIVATE robospool)
  compile_by_folder(${target})
  set_source_files_properties(${nanobind_home}/src/nb_combined.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  string(REGEX MATCH "[0-9]+$" minor ${headers})
  if(minor LESS 12)
    string(REGEX REPLACE "^cpython-[0-9]+" "cpython-3${minor}" abi ${Python_SOABI})
  else()
    set(abi abi3)
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030C0000)
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .${abi}.so INSTALL_RPATH $ORIGIN/lib
    LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR} EXPORT_COMPILE_COMMANDS OFF)
endfunction()

if(ROBOSPOOL_TESTS)
  set(ROBOSPOOL_JUDGES $ENV{ROBOSPOOL_JUDGES} CACHE PATH "Where tools/judges.sh installs the judges")
  add_module_for_python(robospool_python_for_judges ${ROBOSPOOL_JUDGES}/lerobot/include/python3.12 EXCLUDE_FROM_ALL)
endif()

if(SKBUILD)
  install(TARGETS robospool_python LIBRARY DESTINATION robospool)
  install(FILES ${PACKAGE_DIR}/_keywords.py DESTINATION robospool)
  set(ROBOSPOOL_OTHER_PYTHONS "" CACHE STRING "The include/python3.N folders of other Pythons that the wheel serves")
  foreach(headers ${ROBOSPOOL_OTHER_PYTHONS})
    cmake_path(GET headers FILENAME name)
    add_module_for_python(robospool_${name} ${headers})
    install(TARGETS robospool_${name} LIBRARY DESTINATION robospool)
  endforeach()

  # The command is the native program, with no interpreter to start. It looks for the package's libraries where
  # each of pip's schemes puts them relative to bin/, for each Python that may come.
  set(package_homes .)
  foreach(minor RANGE 10 24)
    set(python python3.${minor})
    list(APPEND package_homes lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages)
  endforeach()
  list(TRANSFORM package_homes REPLACE "(.+)" "$ORIGIN/../\\1/robospool/lib")
  set_target_properties(robospool_cli PROPERTIES INSTALL_RPATH "${package_homes}")
  install(TARGETS robospool_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
