acceld_test(batch_test SOURCES batch_test.cc LIBRARIES acceld_backends)

# Compiled in every build, so that the compiler and the linter always see it.
add_library(acceld_gpu_bench_left_out OBJECT bench_left_out.cc)
target_link_libraries(acceld_gpu_bench_left_out PUBLIC acceld_backends acceld_bench_harness)

if(NOT TARGET acceld_cuda_headers)
  add_executable(gpu_bench $<TARGET_OBJECTS:acceld_gpu_bench_left_out>)
  target_link_libraries(gpu_bench PRIVATE acceld_backends acceld_bench_harness)
  return()
endif()

add_library(acceld_cuda_direct STATIC direct.cc kernels.cc)
target_link_libraries(acceld_cuda_direct PUBLIC acceld_mapping acceld_cuda_headers
                                                acceld_test_support)
add_dependencies(acceld_cuda_direct test_kernels)

acceld_test(cuda_backend_test SOURCES cuda_backend_test.cc ../fakes/fake_cuda_test.cc
            LIBRARIES acceld_backends acceld_cuda_direct acceld_fake_cuda)
acceld_test(cuda_test SOURCES ../integration/cuda_test.cc
            LIBRARIES acceld_cuda_direct acceld_fake_cuda)
add_dependencies(cuda_test acceld)

add_executable(gpu_bench bench.cc bench_kernels.cc)
add_executable(gpu_checks checks/faults.cc checks/kernels.cc checks/main.cc checks/memory.cc)
target_link_libraries(gpu_bench PRIVATE acceld_bench_team)
target_link_libraries(gpu_checks PRIVATE acceld_backends)
foreach(program gpu_bench gpu_checks)
  target_link_libraries(${program} PRIVATE acceld_bench_harness acceld_cuda_direct)
  add_dependencies(${program} acceld)
endforeach()

# A bundle is made of a release build.
if(NOT ACCELD_SANITIZE)
  find_package(nlohmann_json REQUIRED)
  acceld_test(bundle_test SOURCES bundle_test.cc
              LIBRARIES acceld_fake_cuda nlohmann_json::nlohmann_json)
  add_dependencies(bundle_test conformance_test gpu_bench gpu_checks)
  target_compile_definitions(bundle_test PRIVATE
                             ACCELD_MAKE_BUNDLE="${CMAKE_CURRENT_SOURCE_DIR}/make-bundle")
endif()
