# What both sides share. libacceld links this, so it uses only the C and C++ runtimes.
add_library(acceld_shared STATIC
  base/geometry.cc base/names.cc base/result.cc base/shape.cc base/sizes.cc base/text.cc
  posix/directory.cc posix/fd.cc posix/frame.cc posix/memory.cc posix/socket.cc
  shm/command.cc shm/failure.cc shm/ring.cc shm/waiter.cc)
target_include_directories(acceld_shared PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(acceld_shared PUBLIC ACCELD_VERSION="${PROJECT_VERSION}")
target_link_libraries(acceld_shared PUBLIC Threads::Threads)

# acceld_protoc(TARGET PROTOS a.proto... OUTPUTS .pb.cc .pb.h... FLAGS --cpp_out=...
#               [IMPORT_DIR dir]) makes a static library of what protoc generates into
# ${ACCELD_GENERATED}. PROTOS are relative to IMPORT_DIR, by default this folder.
set(ACCELD_GENERATED ${PROJECT_BINARY_DIR}/generated CACHE INTERNAL "")
file(MAKE_DIRECTORY ${ACCELD_GENERATED})
add_custom_target(generated_sources)
function(acceld_protoc target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "IMPORT_DIR" "PROTOS;OUTPUTS;FLAGS")
  if(NOT arg_IMPORT_DIR)
    set(arg_IMPORT_DIR ${PROJECT_SOURCE_DIR}/proto)
  endif()
  set(outputs)
  foreach(suffix IN LISTS arg_OUTPUTS)
    list(TRANSFORM arg_PROTOS REPLACE "(.*)\\.proto$" "${ACCELD_GENERATED}/\\1${suffix}"
         OUTPUT_VARIABLE files)
    list(APPEND outputs ${files})
  endforeach()
  list(TRANSFORM arg_PROTOS PREPEND ${arg_IMPORT_DIR}/)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${arg_PROTOS} VERBATIM
                     COMMAND protobuf::protoc -I ${arg_IMPORT_DIR} ${arg_FLAGS} ${arg_PROTOS})
  add_custom_target(${target}_sources DEPENDS ${outputs})
  add_dependencies(generated_sources ${target}_sources)
  add_library(${target} STATIC ${outputs})
  add_dependencies(${target} ${target}_sources)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PUBLIC ${ACCELD_GENERATED})
  target_compile_options(${target} PRIVATE -w)
endfunction()

acceld_protoc(acceld_messages
  PROTOS acceld/v1/messages.proto acceld/v1/control.proto acceld/v1/gateway.proto
  OUTPUTS .pb.cc .pb.h FLAGS --cpp_out=${ACCELD_GENERATED})
target_link_libraries(acceld_messages PUBLIC protobuf::libprotobuf)

acceld_protoc(acceld_private_messages
  PROTOS acceld/v1/monitor.proto acceld/v1/worker.proto
  OUTPUTS .pb.cc .pb.h FLAGS --cpp_out=${ACCELD_GENERATED})
target_link_libraries(acceld_private_messages PUBLIC acceld_messages)

# The client's encoder, from the same files. protobuf-c's static runtime links into a shared object.
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a REQUIRED)
acceld_protoc(acceld_messages_c
  PROTOS acceld/v1/messages.proto acceld/v1/control.proto
  OUTPUTS .pb-c.c .pb-c.h FLAGS --c_out=${ACCELD_GENERATED})
target_link_libraries(acceld_messages_c PUBLIC ${PROTOBUF_C_ARCHIVE})

if(ACCELD_GATEWAY)
  add_subdirectory(acceld)
endif()
