add_library(acceld_fake_hip_code OBJECT devices.cc memory.cc modules.cc state.cc streams.cc)
target_link_libraries(acceld_fake_hip_code PUBLIC acceld_fake_core)

# For fake_hip.h.
add_library(acceld_fake_hip INTERFACE)
target_link_libraries(acceld_fake_hip INTERFACE acceld_fake_fixture)

foreach(major 6 7)
  add_library(acceld_fake_rocm${major} SHARED)
  target_link_libraries(acceld_fake_rocm${major} PRIVATE acceld_fake_hip_code)
  set_target_properties(acceld_fake_rocm${major} PROPERTIES
    OUTPUT_NAME amdhip64 SUFFIX .so.${major}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/rocm${major})
  add_dependencies(acceld_fake_hip acceld_fake_rocm${major})
endforeach()

# It ends the loader's search, which could otherwise find a real ROCm 7 before the fake ROCm 6.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/rocm6/libamdhip64.so.7 "")
