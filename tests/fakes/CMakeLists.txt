# What every vendor's fake driver is made of.
add_library(acceld_fake_core STATIC
  core/address_space.cc core/board.cc core/engine.cc core/plain.cc core/task.cc core/twin.cc
  core/vram.cc ../kernels/host.cc)
target_link_libraries(acceld_fake_core PUBLIC acceld_shared PRIVATE acceld_kernel_abi)

add_library(acceld_fake_fixture STATIC core/driver_fixture.cc)
target_link_libraries(acceld_fake_fixture PUBLIC acceld_fake_core acceld_test_support
                                                 ${CMAKE_DL_LIBS})

add_subdirectory(hip)

if(TARGET acceld_cuda_headers)
  add_library(acceld_fake_libcuda SHARED
    cuda/devices.cc cuda/entry.cc cuda/graphs.cc cuda/image.cc cuda/memory.cc cuda/modules.cc
    cuda/ptx.cc cuda/streams.cc)
  target_link_libraries(acceld_fake_libcuda PRIVATE acceld_fake_core acceld_cuda_headers)
  set_target_properties(acceld_fake_libcuda PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda)

  # For fake_cuda.h.
  add_library(acceld_fake_cuda INTERFACE)
  target_link_libraries(acceld_fake_cuda INTERFACE acceld_fake_fixture)
  add_dependencies(acceld_fake_cuda acceld_fake_libcuda)
endif()

if(TARGET acceld_ze_headers)
  add_subdirectory(level_zero)
endif()
