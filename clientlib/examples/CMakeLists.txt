set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(share share.c)
target_link_libraries(share PRIVATE acceld_client)

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
foreach(step load stream consume)
  add_executable(demo_${step} demo/${step}.cc)
  target_link_libraries(demo_${step} PRIVATE acceld_client PkgConfig::xxhash)
endforeach()

add_subdirectory(heat)
add_subdirectory(mpi)
