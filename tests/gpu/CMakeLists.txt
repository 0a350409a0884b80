acceld_test(batch_test SOURCES batch_test.cc LIBRARIES acceld_backends)

if(NOT TARGET acceld_cuda_headers)
  return()
endif()

add_library(acceld_cuda_direct STATIC direct.cc)
target_link_libraries(acceld_cuda_direct PUBLIC acceld_mapping acceld_cuda_headers)

acceld_test(cuda_backend_test SOURCES cuda_backend_test.cc ../fakes/fake_cuda_test.cc
            LIBRARIES acceld_backends acceld_cuda_direct acceld_fake_cuda)
