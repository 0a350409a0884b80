find_package(hwy REQUIRED)

add_library(acceld_host STATIC
  backend.cc backlog.cc crew.cc job.cc kernels.cc machine.cc memory.cc stream.cc threads.cc)
target_link_libraries(acceld_host PUBLIC acceld_shared hwy::hwy)
target_link_libraries(acceld_backends PRIVATE acceld_host)
