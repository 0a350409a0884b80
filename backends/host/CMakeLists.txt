find_package(hwy REQUIRED)

# What a host module is built with.
add_library(acceld_kernel_abi INTERFACE)
target_include_directories(acceld_kernel_abi INTERFACE include)

add_library(acceld_host STATIC
  backend.cc backlog.cc crew.cc foreman.cc graph.cc grid.cc job.cc kernels.cc machine.cc memory.cc
  module.cc node.cc stream.cc tenure.cc threads.cc workforce.cc)
target_link_libraries(acceld_host PUBLIC acceld_elf acceld_kernel_abi hwy::hwy ${CMAKE_DL_LIBS})
target_link_libraries(acceld_backends PRIVATE acceld_host)
# Highway has it include itself, once for each instruction set.
set_source_files_properties(kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
