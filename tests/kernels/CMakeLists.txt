# The same kernels for each backend, as kernels/VENDOR.module beside the test programs.
add_custom_target(test_kernels)

add_library(host_test_kernels MODULE host.cc)
target_link_libraries(host_test_kernels PRIVATE acceld_kernel_abi)
target_include_directories(host_test_kernels PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(host_test_kernels PROPERTIES
  PREFIX "" OUTPUT_NAME host SUFFIX .module LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(test_kernels host_test_kernels)

if(TARGET acceld_cuda_headers)
  include(cuda.cmake)
endif()
include(hip.cmake)
include(ze.cmake)
