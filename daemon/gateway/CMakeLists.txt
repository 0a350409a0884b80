find_package(gRPC CONFIG REQUIRED)

# gRPC's built-in health service is invisible to reflection, so the gateway has its own.
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
acceld_protoc(acceld_health_messages IMPORT_DIR ${GRPC_PROTO_DIR} PROTOS grpc/health/v1/health.proto
  OUTPUTS .pb.cc .pb.h FLAGS --cpp_out=${ACCELD_GENERATED})
target_link_libraries(acceld_health_messages PUBLIC protobuf::libprotobuf)

add_executable(acceld-gateway
  acceld_service.cc allowance.cc broker_link.cc commands.cc door.cc graphs.cc health_service.cc
  ledger.cc main.cc modules.cc objects.cc operands.cc patience.cc queues.cc server.cc session.cc
  thread_pool.cc transfers.cc)
target_link_libraries(acceld-gateway PRIVATE
  acceld_client acceld_daemon_common acceld_health_messages acceld_metrics acceld_service_messages
  absl::cleanup absl::strings CLI11::CLI11 gRPC::grpc++ gRPC::grpc++_reflection)
