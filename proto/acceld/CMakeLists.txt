# Messages only: the gateway and accelctl name their methods, so they need no generated stubs.
acceld_protoc(acceld_service_messages PROTOS acceld/v1/service.proto
  OUTPUTS .pb.cc .pb.h FLAGS --cpp_out=${ACCELD_GENERATED})
target_link_libraries(acceld_service_messages PUBLIC acceld_messages)
