# OpenCL C to SPIR-V. The translator reads the bitcode of its own release of LLVM only.
find_program(ACCELD_SPIRV_CLANG clang-14)
find_program(ACCELD_LLVM_SPIRV llvm-spirv-14)
if(ACCELD_SPIRV_CLANG AND ACCELD_LLVM_SPIRV)
  # acceld_spirv(TARGET SOURCE.cl OUTPUT)
  function(acceld_spirv target source output)
    add_custom_command(OUTPUT ${output} DEPENDS ${source} BYPRODUCTS ${output}.bc
      COMMAND ${ACCELD_SPIRV_CLANG} --target=spir64 -cl-std=CL2.0 -O2 -Werror -emit-llvm
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}.bc
      COMMAND ${ACCELD_LLVM_SPIRV} --spirv-max-version=1.2 ${output}.bc -o ${output})
    add_custom_target(${target} DEPENDS ${output})
  endfunction()

  acceld_spirv(ze_test_kernels ze.cl ze.module)
  add_dependencies(test_kernels ze_test_kernels)
endif()
