# Nothing of ROCm is needed: api.h declares what is used, and the runtime is opened at run time.
# MessagePack, in which code objects describe their kernels, is linked in so that no node needs it.
find_library(ACCELD_MSGPACK_LIBRARY NAMES libmsgpackc.a libmsgpack-c.a REQUIRED)

target_sources(acceld_mapping PRIVATE context.cc errors.cc mapping.cc runtime.cc two_way_handle.cc)
target_sources(acceld_backends PRIVATE
  backend.cc code_object.cc device.cc metadata.cc module.cc stream.cc)
target_link_libraries(acceld_backends PRIVATE ${ACCELD_MSGPACK_LIBRARY})
