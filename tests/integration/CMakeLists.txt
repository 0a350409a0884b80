acceld_test(integration_test
  SOURCES bad_input_test.cc buffer_test.cc death_test.cc examples_test.cc graph_test.cc
          interop_test.cc kernel_test.cc launch_failure_test.cc lifecycle_test.cc queue_test.cc
          recording_test.cc sharing_test.cc timeline_test.cc
  LIBRARIES acceld_fake_hip acceld_messages absl::strings)
add_dependencies(integration_test acceld heat share test_kernels)
if(TARGET acceld_fake_cuda)
  target_link_libraries(integration_test PRIVATE acceld_fake_cuda)
  set_source_files_properties(kernel_test.cc PROPERTIES COMPILE_DEFINITIONS ACCELD_HAS_FAKE_CUDA)
endif()
target_compile_definitions(integration_test PRIVATE ACCELD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           $<$<BOOL:${ACCELD_GATEWAY}>:ACCELD_HAS_GATEWAY>)

if(TARGET acceld_fake_cuda AND TARGET acceld_fake_ze)
  acceld_test(vendors_test SOURCES vendors_test.cc
              LIBRARIES acceld_fake_cuda acceld_fake_hip acceld_fake_ze acceld_messages)
  add_dependencies(vendors_test acceld test_kernels)
endif()
