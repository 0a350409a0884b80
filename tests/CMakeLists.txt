find_package(GTest REQUIRED)
include(GoogleTest)

# Test programs find the daemon in ../bin.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(acceld_test_support STATIC support/daemon.cc support/process.cc)
target_link_libraries(acceld_test_support PUBLIC acceld_client acceld_shared)

# acceld_test(NAME SOURCES a.cc... [LIBRARIES target...])
function(acceld_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} acceld_test_support GTest::gmock_main)
  # Optimizing GoogleTest's macros takes far longer than running them.
  target_compile_options(${name} PRIVATE -Og)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

add_subdirectory(abi)
add_subdirectory(fakes)
add_subdirectory(bench benchmarks)  # The program is tests/bench, so its build folder cannot be.
add_subdirectory(conformance)
add_subdirectory(gpu)
add_subdirectory(hip)
add_subdirectory(host)
add_subdirectory(integration)
add_subdirectory(kernels)
add_subdirectory(level_zero)
add_subdirectory(unit)

if(ACCELD_GATEWAY)
  add_subdirectory(cli)
  add_subdirectory(grpc)
endif()
