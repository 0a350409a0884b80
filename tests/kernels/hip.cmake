# hip.hip as a bundle of code objects (hip.module), and as a bare one for the fake's GPU. Any clang
# with lld makes them, but Debian's knows no GPU newer than gfx90a and gfx1030, so ROCm's comes first.
find_program(ACCELD_HIP_CLANG clang++ HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES llvm/bin)
if(NOT ACCELD_HIP_CLANG)
  message(NOTICE "clang++ was not found, so the tests that run HIP kernels will fail.")
  return()
endif()

set(compile ${ACCELD_HIP_CLANG} -x hip -std=c++17 -O2 --cuda-device-only -nogpuinc -nogpulib
            -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/hip.hip)
string(REPLACE "," ";" targets "gfx1030,gfx90a,$ENV{ACCELD_HIP_TARGETS}")
list(REMOVE_ITEM targets "")
list(TRANSFORM targets PREPEND --offload-arch=)

add_custom_command(OUTPUT hip.module DEPENDS hip.hip scalars.h VERBATIM
  COMMAND ${compile} ${targets} -o hip.module)
add_custom_command(OUTPUT hip.gfx90a.hsaco DEPENDS hip.hip scalars.h VERBATIM
  COMMAND ${compile} --offload-arch=gfx90a --no-gpu-bundle-output -o hip.gfx90a.hsaco)

add_custom_target(hip_test_kernels ALL DEPENDS hip.module hip.gfx90a.hsaco)
add_dependencies(test_kernels hip_test_kernels)
