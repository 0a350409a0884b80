# Only the Toolkit's headers are needed: the driver is opened at run time.
set(left_out "")
if(ACCELD_CUDA)
  find_path(ACCELD_CUDA_INCLUDE_DIR cudaTypedefs.h
            HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
                  /usr/local/cuda /opt/cuda
            PATH_SUFFIXES include DOC "The folder that holds cuda.h, of CUDA 13.0 or later")
  if(EXISTS ${ACCELD_CUDA_INCLUDE_DIR}/cuda.h)
    file(STRINGS ${ACCELD_CUDA_INCLUDE_DIR}/cuda.h version REGEX "^#define CUDA_VERSION [0-9]+")
    string(REGEX MATCH "[0-9]+" version "${version}")
    if(NOT version GREATER_EQUAL 13000)
      set(left_out "the CUDA Toolkit's headers were older than 13.0")
    endif()
  else()
    set(left_out "the CUDA Toolkit's headers were not found")
  endif()
else()
  set(left_out "it was configured with ACCELD_CUDA=OFF")
endif()

acceld_leave_out_if("${left_out}" CUDA ACCELD_CUDA_LEFT_OUT)
if(left_out)
  return()
endif()

message(STATUS "CUDA backend: headers in ${ACCELD_CUDA_INCLUDE_DIR}")
# This target exists only in a build with CUDA.
add_library(acceld_cuda_headers INTERFACE)
target_include_directories(acceld_cuda_headers SYSTEM INTERFACE ${ACCELD_CUDA_INCLUDE_DIR})

target_sources(acceld_mapping PRIVATE context.cc driver.cc errors.cc mapping.cc)
target_link_libraries(acceld_mapping PRIVATE acceld_cuda_headers)
target_sources(acceld_backends PRIVATE backend.cc device.cc graph.cc image.cc kernel.cc module.cc
                                       pins.cc stream.cc)
target_link_libraries(acceld_backends PRIVATE acceld_cuda_headers)
