find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(accelctl
  destination.cc get.cc main.cc progress.cc put.cc queries.cc report.cc rpc.cc source.cc
  spool.cc table.cc trace.cc trace_file.cc)
target_link_libraries(accelctl PRIVATE
  acceld_client acceld_messages acceld_shared
  absl::cleanup absl::str_format absl::strings CLI11::CLI11 gRPC::grpc++ nlohmann_json::nlohmann_json)
