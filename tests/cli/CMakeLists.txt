find_package(nlohmann_json REQUIRED)

acceld_test(accelctl_test SOURCES queries_test.cc transfers_test.cc
  LIBRARIES nlohmann_json::nlohmann_json)
if(TARGET acceld_fake_cuda)
  target_sources(accelctl_test PRIVATE accelerator_test.cc)
  target_link_libraries(accelctl_test PRIVATE acceld_fake_cuda acceld_fake_hip)
  add_dependencies(accelctl_test host_test_kernels)
endif()
