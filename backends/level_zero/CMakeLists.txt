# Only the headers are needed: the loader is opened at run time.
set(left_out "")
if(ACCELD_LEVEL_ZERO)
  find_path(ACCELD_LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h
            DOC "The folder that holds level_zero/ze_api.h, of specification 1.4 or later")
  if(NOT EXISTS ${ACCELD_LEVEL_ZERO_INCLUDE_DIR}/level_zero/ze_api.h)
    set(left_out "its headers (libze-dev) were not found")
  endif()
else()
  set(left_out "it was configured with ACCELD_LEVEL_ZERO=OFF")
endif()

acceld_leave_out_if("${left_out}" "Level Zero" ACCELD_ZE_LEFT_OUT)
if(left_out)
  return()
endif()

# This target exists only in a build with Level Zero.
add_library(acceld_ze_headers INTERFACE)
target_include_directories(acceld_ze_headers SYSTEM INTERFACE ${ACCELD_LEVEL_ZERO_INCLUDE_DIR})

target_sources(acceld_mapping PRIVATE context.cc driver.cc events.cc mapping.cc memory.cc native.cc)
target_link_libraries(acceld_mapping PRIVATE acceld_ze_headers)
target_sources(acceld_backends PRIVATE backend.cc device.cc module.cc spirv.cc stream.cc)
target_link_libraries(acceld_backends PRIVATE acceld_ze_headers)
