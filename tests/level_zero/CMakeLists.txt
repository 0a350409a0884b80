if(NOT TARGET acceld_fake_ze OR NOT TARGET ze_test_kernels)
  message(NOTICE "Level Zero's tests are left out: they need libze-dev, clang-14 and llvm-spirv-14.")
  return()
endif()

acceld_spirv(ze_test_signatures signatures.cl signatures.spv)
acceld_test(level_zero_test SOURCES level_zero_test.cc
            LIBRARIES acceld_backends acceld_fake_ze acceld_messages acceld_ze_headers absl::strings)
add_dependencies(level_zero_test acceld ze_test_kernels ze_test_signatures)
target_link_options(level_zero_test PRIVATE LINKER:--wrap=prctl)
