acceld_test(integration_test
  SOURCES bad_input_test.cc buffer_test.cc death_test.cc examples_test.cc lifecycle_test.cc
          queue_test.cc sharing_test.cc timeline_test.cc
  LIBRARIES acceld_messages absl::strings)
add_dependencies(integration_test acceld)
target_compile_definitions(integration_test PRIVATE ACCELD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           $<$<BOOL:${ACCELD_GATEWAY}>:ACCELD_HAS_GATEWAY>)
