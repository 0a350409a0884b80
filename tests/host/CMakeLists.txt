add_library(host_odd_module MODULE odd_module.c)
target_link_libraries(host_odd_module PRIVATE acceld_kernel_abi)
target_link_options(host_odd_module PRIVATE LINKER:-z,nodelete)
set_target_properties(host_odd_module PROPERTIES
  PREFIX "" OUTPUT_NAME odd SUFFIX .module LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

acceld_test(host_test
  SOURCES backend_test.cc kernels_test.cc launch_test.cc machine_test.cc stream_test.cc
  LIBRARIES acceld_host)
add_dependencies(host_test host_odd_module test_kernels)
