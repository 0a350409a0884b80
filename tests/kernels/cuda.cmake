# cuda.cu as PTX (cuda.module), as a cubin for each family of GPUs, and as a fatbin of them all.
find_program(ACCELD_NVCC nvcc HINTS ${ACCELD_CUDA_INCLUDE_DIR}/../bin DOC "Of CUDA 13.0 or later")
if(NOT ACCELD_NVCC)
  message(NOTICE "nvcc was not found, so the tests that run CUDA kernels will fail.")
  return()
endif()

add_custom_command(OUTPUT cuda.ptx cuda.module DEPENDS cuda.cu scalars.h VERBATIM
  COMMAND ${ACCELD_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR} -arch=compute_75 -ptx
          ${CMAKE_CURRENT_SOURCE_DIR}/cuda.cu -o cuda.ptx
  COMMAND ${CMAKE_COMMAND} -E copy cuda.ptx cuda.module)

set(assemble ${ACCELD_NVCC} -ccbin ${CMAKE_CXX_COMPILER} cuda.ptx)
set(images cuda.module cuda.fatbin)
set(codes compute_75)
foreach(code sm_75 sm_80 sm_90 sm_100 sm_120)
  add_custom_command(OUTPUT cuda.${code}.cubin DEPENDS cuda.ptx VERBATIM
    COMMAND ${assemble} -cubin -arch=${code} -o cuda.${code}.cubin)
  list(APPEND images cuda.${code}.cubin)
  string(APPEND codes ,${code})
endforeach()
add_custom_command(OUTPUT cuda.fatbin DEPENDS cuda.ptx VERBATIM
  COMMAND ${assemble} -fatbin -arch=compute_75 -code=${codes} -o cuda.fatbin)

add_custom_target(cuda_test_kernels ALL DEPENDS ${images})
add_dependencies(test_kernels cuda_test_kernels)
