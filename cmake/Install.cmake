# What `cmake --install` gives besides the engine: the command, and the C++ interface with its headers and package.
# The interface is a library of its own that hides the engine, and with it the private copy of Arrow.

include(CMakePackageConfigHelpers)

file(GLOB public_sources CONFIGURE_DEPENDS src/public/*.cpp)
add_library(robospool_cpp SHARED ${public_sources})
target_include_directories(robospool_cpp PUBLIC include)
target_link_libraries(robospool_cpp PRIVATE robospool)
compile_by_folder(robospool_cpp)
set_target_properties(robospool_cpp PROPERTIES SOVERSION 1 INSTALL_RPATH $ORIGIN/robospool)
install(TARGETS robospool_cpp LIBRARY DESTINATION lib)
install(DIRECTORY include/robospool DESTINATION include)

set_target_properties(robospool_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${ENGINE_DESTINATION})
install(TARGETS robospool_cli RUNTIME DESTINATION bin)

write_basic_package_version_file(robospool-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/robospool-config.cmake ${CMAKE_BINARY_DIR}/robospool-config-version.cmake
        DESTINATION lib/cmake/robospool)

if(ROBOSPOOL_TESTS)
  # Never built here, where a test builds it against an installed copy. This tells the linter how it compiles.
  add_executable(robospool_example EXCLUDE_FROM_ALL examples/cpp/main.cpp)
  target_link_libraries(robospool_example PRIVATE robospool_cpp)
endif()
