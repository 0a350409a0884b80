acceld_test(hip_test SOURCES hip_test.cc
            LIBRARIES acceld_backends acceld_fake_hip acceld_messages absl::strings)
add_dependencies(hip_test acceld test_kernels)
# So that it can find one release while it has another loaded.
set_property(TARGET hip_test PROPERTY BUILD_RPATH ${PROJECT_BINARY_DIR}/tests/fakes/hip/rocm7)
# As DT_RPATH, which also holds when a sanitizer makes the call of dlopen.
target_link_options(hip_test PRIVATE LINKER:--disable-new-dtags)

# headers.cc only has to compile, once with the headers of each release.
foreach(major 6 7)
  set(ACCELD_ROCM${major}_INCLUDE_DIR "" CACHE PATH "Holds hip/hip_runtime_api.h of ROCm ${major}")
  set(headers ${ACCELD_ROCM${major}_INCLUDE_DIR})
  set(test HipHeaders.DeclarationsAreThoseOfRocm${major})
  if(NOT headers)
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo
             "Skipped: ACCELD_ROCM${major}_INCLUDE_DIR is not set. ./dev test sets it.")
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
    continue()
  endif()
  add_test(NAME ${test} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
           -I${PROJECT_SOURCE_DIR} -isystem ${headers} -DACCELD_ROCM_MAJOR=${major}
           ${CMAKE_CURRENT_SOURCE_DIR}/headers.cc)
endforeach()

# Tells the linter how it is compiled.
if(ACCELD_ROCM7_INCLUDE_DIR)
  add_library(acceld_hip_headers_check OBJECT EXCLUDE_FROM_ALL headers.cc)
  target_include_directories(acceld_hip_headers_check PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(acceld_hip_headers_check SYSTEM PRIVATE ${ACCELD_ROCM7_INCLUDE_DIR})
  target_compile_definitions(acceld_hip_headers_check PRIVATE ACCELD_ROCM_MAJOR=7)
endif()
