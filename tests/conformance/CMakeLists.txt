acceld_test(conformance_test
  SOURCES application.cc copy_test.cc fixture.cc interop_test.cc kernel_test.cc memory_test.cc
          order_test.cc
  LIBRARIES acceld_mapping)
add_dependencies(conformance_test acceld test_kernels)
target_link_libraries(conformance_test PRIVATE acceld_fake_hip)
if(TARGET acceld_fake_cuda)
  target_link_libraries(conformance_test PRIVATE acceld_fake_cuda acceld_cuda_headers)
  target_compile_definitions(conformance_test PRIVATE ACCELD_HAS_FAKE_CUDA)
endif()
if(TARGET acceld_fake_ze)
  target_link_libraries(conformance_test PRIVATE acceld_fake_ze acceld_ze_headers)
  target_compile_definitions(conformance_test PRIVATE ACCELD_HAS_FAKE_ZE)
endif()
