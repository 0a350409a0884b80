add_executable(heat heat.cc)
target_link_libraries(heat PRIVATE acceld_client)

# The program looks beside itself for diffuse_VENDOR.module.
add_library(diffuse_host MODULE diffuse_host.cc)
target_link_libraries(diffuse_host PRIVATE acceld_kernel_abi)
set_target_properties(diffuse_host PROPERTIES
  PREFIX "" SUFFIX .module LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(heat diffuse_host)

find_program(ACCELD_NVCC nvcc HINTS ${ACCELD_CUDA_INCLUDE_DIR}/../bin DOC "Of CUDA 13.0 or later")
if(ACCELD_NVCC AND TARGET acceld_cuda_headers)
  set(ptx ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/diffuse_cuda.module)
  add_custom_command(OUTPUT ${ptx} DEPENDS diffuse_cuda.cu VERBATIM
    COMMAND ${ACCELD_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -arch=compute_75 -ptx
            ${CMAKE_CURRENT_SOURCE_DIR}/diffuse_cuda.cu -o ${ptx})
  add_custom_target(diffuse_cuda DEPENDS ${ptx})
  add_dependencies(heat diffuse_cuda)
endif()
