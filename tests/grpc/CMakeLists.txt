find_package(gRPC CONFIG REQUIRED)
set(ACCELD_GRPC_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has grpcio and protobuf")

# Generated as docs/grpc.md tells users to. health.proto goes in flat, as `grpc` is grpcio's name.
set(stubs ${CMAKE_CURRENT_BINARY_DIR}/stubs)
set(health_dir ${GRPC_PROTO_DIR}/grpc/health/v1)
set(protos messages.proto control.proto service.proto)
list(TRANSFORM protos PREPEND ${PROJECT_SOURCE_DIR}/proto/acceld/v1/)
add_custom_command(OUTPUT ${stubs}/acceld/v1/service_pb2_grpc.py DEPENDS ${protos} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${stubs}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${health_dir}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_python_plugin>
          --python_out=${stubs} --grpc_out=${stubs} ${protos} ${health_dir}/health.proto)
add_custom_target(acceld_python_stubs ALL DEPENDS ${stubs}/acceld/v1/service_pb2_grpc.py)

add_executable(with_daemon with_daemon.cc)
target_link_libraries(with_daemon PRIVATE acceld_test_support)
add_dependencies(with_daemon host_test_kernels)

function(acceld_grpcio_test name script)
  add_test(NAME Grpcio.${name} COMMAND with_daemon ${ACCELD_GRPC_PYTHON} -B ${script})
  set_tests_properties(Grpcio.${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "PYTHONPATH=${stubs};HOST_MODULE=$<TARGET_FILE:host_test_kernels>")
endfunction()

foreach(topic buffers deaths graphs health kernels limits queues tenants)
  acceld_grpcio_test(${topic} ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py)
endforeach()
acceld_grpcio_test(example ${PROJECT_SOURCE_DIR}/clientlib/examples/grpc_client.py)

acceld_test(gateway_test SOURCES grpcurl_test.cc metrics_test.cc LIBRARIES acceld_fake_hip)
if(TARGET acceld_fake_cuda)
  target_sources(gateway_test PRIVATE slow_driver_test.cc)
  target_link_libraries(gateway_test PRIVATE acceld_fake_cuda)
endif()
