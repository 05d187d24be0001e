# The Python package: in the build tree for the tests, and in the wheel.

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

if(ROBOSPOOL_TESTS)
  # The same module for lerobot's environment, which has a Python of its own and is installed after this is configured.
  # The engine is shared. An interpreter takes the stable ABI's file only where it finds none made for its own version.
  set(ROBOSPOOL_JUDGES $ENV{ROBOSPOOL_JUDGES} CACHE PATH "Where tools/judges.sh installs the judges")
  cmake_path(GET nanobind_ROOT PARENT_PATH nanobind_home)
  add_library(robospool_python_for_judges MODULE EXCLUDE_FROM_ALL
    ${module_sources} ${nanobind_home}/src/nb_combined.cpp)
  target_include_directories(robospool_python_for_judges SYSTEM PRIVATE
    ${ROBOSPOOL_JUDGES}/lerobot/include/python3.12 ${nanobind_home}/include ${nanobind_home}/ext/robin_map/include)
  target_compile_definitions(robospool_python_for_judges PRIVATE Py_LIMITED_API=0x030C0000 NB_DOMAIN=robospool)
  target_compile_options(robospool_python_for_judges PRIVATE -O1 -fno-strict-aliasing -fvisibility=hidden)
  target_link_options(robospool_python_for_judges PRIVATE ${keep_interpreters_path})
  target_link_libraries(robospool_python_for_judges PRIVATE robospool)
  compile_by_folder(robospool_python_for_judges)
  set_source_files_properties(${nanobind_home}/src/nb_combined.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(robospool_python_for_judges PROPERTIES
    PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR} EXPORT_COMPILE_COMMANDS OFF)
endif()

if(SKBUILD)
  install(TARGETS robospool_python LIBRARY DESTINATION robospool)
  install(FILES ${PACKAGE_DIR}/_keywords.py DESTINATION robospool)
  # The command is the native program, with no interpreter to start. It looks for the package's libraries where
  # each of pip's schemes puts them relative to bin/.
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(package_homes lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages .)
  list(TRANSFORM package_homes REPLACE "(.+)" "$ORIGIN/../\\1/robospool/lib")
  set_target_properties(robospool_cli PROPERTIES INSTALL_RPATH "${package_homes}")
  install(TARGETS robospool_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
