# These run once for an object, not for each command, so they are built small to keep the library
# thin. They come last, so that the linker takes inline functions from the others.
set(setup_sources
  src/abi/client.cc src/abi/graph.cc src/abi/module.cc src/graph/dot.cc src/graph/finalize.cc
  src/graph/graph.cc src/graph/unroller.cc
  src/module.cc src/program.cc src/requests.cc src/abi/interop.cc
  src/interop/stream.cc)
if(NOT ACCELD_SANITIZE)
  set_source_files_properties(${setup_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()

add_library(acceld_client SHARED
  src/abi/buffer.cc src/abi/errors.cc src/abi/executable.cc src/abi/queue.cc src/abi/timeline.cc
  src/buffer.cc src/channel.cc src/client.cc src/command.cc src/connection.cc src/footprint.cc
  src/graph/executable.cc src/graph/shifts.cc src/graph/usage.cc src/pool.cc src/queue.cc
  src/range_allocator.cc src/stager.cc src/wait.cc src/interop/courier.cc src/interop/ferry.cc
  src/interop/pointers.cc ${setup_sources})
set_target_properties(acceld_client PROPERTIES OUTPUT_NAME acceld SOVERSION 1
                                               CXX_VISIBILITY_PRESET default)
# exports.map decides what is visible.
target_compile_options(acceld_client PRIVATE -fno-semantic-interposition)
target_include_directories(acceld_client PUBLIC include)
target_link_libraries(acceld_client PRIVATE acceld_mapping acceld_messages_c)
# It registers a fork handler, so it is never unloaded.
target_link_options(acceld_client PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map LINKER:-z,nodelete)
if(NOT ACCELD_SANITIZE)
  # The names of local symbols would be a large part of it.
  target_link_options(acceld_client PRIVATE $<$<CONFIG:Release>:LINKER:-x>)
endif()

if(ACCELD_GATEWAY)
  add_subdirectory(cli)
endif()

add_subdirectory(examples)
