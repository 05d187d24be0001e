find_package(GTest REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp fuzz/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "(_test|/fuzzer).cpp$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
# Optimising the tests would double the build time and check nothing more.
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC robospool GTest::gmock PRIVATE PkgConfig::logs)
compile_by_folder(test_support)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(robospool_tests ${test_sources})
target_link_libraries(robospool_tests PRIVATE test_support GTest::gtest_main)
compile_by_folder(robospool_tests)
add_test(NAME robospool_tests COMMAND robospool_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_library(faults MODULE support/faults.c)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})

add_executable(dump_log formats/log/dump_log.cpp)
target_compile_options(dump_log PRIVATE -O1)
target_link_libraries(dump_log PRIVATE robospool)

# It needs Clang: see `make fuzz`.
add_executable(robospool_fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_options(robospool_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(robospool_fuzzer PRIVATE test_support)
