acceld_test(batch_test SOURCES batch_test.cc LIBRARIES acceld_backends)

if(NOT TARGET acceld_cuda_headers)
  add_executable(gpu_bench bench_left_out.cc)
  target_link_libraries(gpu_bench PRIVATE acceld_backends acceld_bench_harness)
  return()
endif()

add_library(acceld_cuda_direct STATIC direct.cc)
target_link_libraries(acceld_cuda_direct PUBLIC acceld_mapping acceld_cuda_headers)

acceld_test(cuda_backend_test SOURCES cuda_backend_test.cc ../fakes/fake_cuda_test.cc
            LIBRARIES acceld_backends acceld_cuda_direct acceld_fake_cuda)
acceld_test(cuda_test SOURCES ../integration/cuda_test.cc
            LIBRARIES acceld_cuda_direct acceld_fake_cuda)

add_executable(gpu_bench bench.cc)
add_executable(gpu_checks checks/faults.cc checks/kernels.cc checks/main.cc checks/memory.cc)
foreach(program gpu_bench gpu_checks)
  target_link_libraries(${program} PRIVATE acceld_bench_harness acceld_cuda_direct
                                           acceld_test_support)
endforeach()
