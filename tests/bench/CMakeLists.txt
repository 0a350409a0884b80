find_package(nlohmann_json REQUIRED)

# Needs no peer's library, so the GPU bundle can use it too.
add_library(acceld_bench_harness STATIC harness.cc)
target_link_libraries(acceld_bench_harness PUBLIC acceld_shared
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing in it is timed, and its headers are slow to optimize.
target_compile_options(acceld_bench_harness PRIVATE -O0)

add_library(acceld_bench_team STATIC team.cc)
target_link_libraries(acceld_bench_team PUBLIC acceld_bench_harness acceld_test_support GTest::gmock)

if(NOT ACCELD_BENCH)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(iceoryx_posh REQUIRED)
find_package(TBB REQUIRED)

add_library(acceld_bench_support STATIC bytes.cc cpus.cc)
target_link_libraries(acceld_bench_support PUBLIC acceld_bench_team)

add_library(bench_churn OBJECT churn.cc)
target_link_libraries(bench_churn PRIVATE acceld_kernel_abi)
target_include_directories(bench_churn PRIVATE ${PROJECT_SOURCE_DIR})
add_library(bench_module MODULE $<TARGET_OBJECTS:bench_churn>)
set_target_properties(bench_module PROPERTIES
  PREFIX "" OUTPUT_NAME bench SUFFIX .module
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(bench
  bandwidth.cc contention.cc control.cc floors.cc flow_graph.cc footprint.cc graphs.cc interop.cc
  kernel_rig.cc latency.cc launches.cc main.cc peers.cc put.cc)
target_link_libraries(bench PRIVATE acceld_bench_support acceld_fake_hip acceld_host bench_churn
                                    TBB::tbb)
add_dependencies(bench bench_module)
if(TARGET acceld_fake_cuda)
  target_sources(bench PRIVATE staging.cc)
  target_link_libraries(bench PRIVATE acceld_fake_cuda)
  target_compile_definitions(bench PRIVATE ACCELD_HAS_FAKE_CUDA)
endif()

# acceld_bench_peer(NAME [LIBRARY...]) builds peers/NAME.cc as bench_NAME.
function(acceld_bench_peer name)
  add_executable(bench_${name} peers/${name}.cc)
  target_link_libraries(bench_${name} PRIVATE acceld_bench_support ${ARGN})
  add_dependencies(bench bench_${name})
endfunction()

acceld_bench_peer(first_connect)
acceld_bench_peer(iceoryx iceoryx_posh::iceoryx_posh)
acceld_bench_peer(mpi MPI::MPI_CXX)
if(ACCELD_GATEWAY)
  find_package(gRPC CONFIG REQUIRED)
  acceld_bench_peer(first_grpc_call acceld_messages gRPC::grpc++)
endif()
