add_library(acceld_daemon_common STATIC
  common/children.cc common/event_loop.cc common/link.cc common/log.cc common/offload.cc)
target_link_libraries(acceld_daemon_common
  PUBLIC acceld_shared acceld_private_messages absl::any_invocable absl::cleanup absl::flat_hash_map
         absl::flat_hash_set absl::inlined_vector absl::strings
  PRIVATE spdlog::spdlog)

# The broker links no backend, so no driver can hang or crash it.
add_library(acceld_broker STATIC
  broker/broker.cc broker/buffer.cc broker/client.cc broker/connections.cc broker/courier.cc
  broker/create.cc broker/device_table.cc broker/gateway_process.cc broker/names.cc broker/programs.cc
  broker/register.cc broker/report.cc broker/run_directory.cc broker/share.cc broker/tenant.cc broker/timeline.cc broker/tokens.cc
  broker/traces.cc broker/worker.cc broker/workers.cc health/inventory.cc health/verdict.cc)
target_link_libraries(acceld_broker PUBLIC acceld_daemon_common)

pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
add_executable(acceld main.cc run.cc)
target_link_libraries(acceld PRIVATE acceld_broker CLI11::CLI11 PkgConfig::systemd)

add_library(acceld_graph STATIC graph/dag.cc graph/description.cc graph/schedule.cc)
target_link_libraries(acceld_graph PUBLIC acceld_shared PRIVATE absl::flat_hash_map)

add_library(acceld_worker STATIC
  worker/baton.cc worker/bindings.cc worker/control.cc worker/devices.cc worker/executable.cc
  worker/executor.cc worker/finalizer.cc worker/give_up.cc worker/import.cc
  worker/kernel_command.cc worker/lowering.cc worker/module.cc worker/native_segment.cc
  worker/pipeline.cc worker/placement.cc worker/plan.cc worker/relay.cc worker/replay.cc
  worker/scheduler.cc worker/scratch.cc worker/session.cc worker/strand.cc worker/transfer.cc)
target_link_libraries(acceld_worker PUBLIC acceld_backends acceld_daemon_common acceld_graph)

add_executable(acceld-worker worker/main.cc)
target_link_libraries(acceld-worker PRIVATE acceld_worker)

add_executable(acceld-monitor health/monitor_main.cc)
target_link_libraries(acceld-monitor PRIVATE acceld_daemon_common acceld_backends)

add_dependencies(acceld acceld-worker acceld-monitor)

if(ACCELD_GATEWAY)
  add_subdirectory(gateway)
  add_subdirectory(metrics)
endif()
