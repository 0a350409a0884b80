// The C interface: finalizing graphs, and launching and updating executables.
#include "clientlib/src/abi/abi.h"
#include "clientlib/src/graph/finalize.h"

struct acceld_executable {
  acceld::client::Connection& connection() const { return executable->connection(); }
  std::unique_ptr<acceld::client::Executable> executable;
};

namespace acceld::client {
namespace {

Status FinalizeInto(const acceld_graph& graph, const Placement& placement,
                    acceld_executable** executable) {
  std::unique_ptr<Executable> made = TRY(Finalize(*graph.graph, placement));
  *executable = new acceld_executable{std::move(made)};
  return {};
}

Status Launch(acceld_queue& queue, Executable& executable, const acceld_bindings& bindings) {
  if (queue.recorder.active()) {
    return Fail(Code::kFailedPrecondition,
                "a queue cannot record an executable's launch: add its graph as a subgraph");
  }
  if (bindings.value_count > limits::kShiftsPerLaunch) {
    return Fail(Code::kResourceExhausted, "a launch binds at most ", limits::kShiftsPerLaunch,
                " timelines");
  }
  std::vector<BoundValue> bound;
  for (const acceld_bound_value& given : std::span(bindings.values, bindings.value_count)) {
    if (given.timeline == nullptr) return NullArgument();
    bound.push_back({given.timeline->timeline.get(), given.value});
  }
  return executable.Launch(*queue.queue, {bindings.views, bindings.view_count}, bound);
}

template <typename Change, typename... Pointees>
acceld_code Update(acceld_executable* executable, acceld_node node, shm::Op op,
                   const Change& change, Pointees*... pointers) {
  return Guarded([&] { return executable->executable->Update(node, op, std::cref(change)); },
                 executable, pointers...);
}

acceld_code UpdateCopy(acceld_executable* executable, acceld_node node, const acceld_view& dst,
                       const acceld_view& src, const Shape* strided) {
  return Update(executable, node, shm::Op::kCopy, [&](Scope scope, const Command&) {
    return Command::Copy(scope, dst, src, strided);
  });
}

}  // namespace

extern "C" {

acceld_code acceld_graph_finalize(acceld_graph* graph, const acceld_device_pair* map, size_t count,
                                  acceld_executable** executable) {
  return Guarded(
      [&] {
        return FinalizeInto(*graph, {.map = {map, count}}, executable);
      },
      graph, ArrayOf(map, count), executable);
}

acceld_code acceld_graph_finalize_on(acceld_graph* graph, const char* device,
                                     acceld_executable** executable) {
  return Guarded([&] { return FinalizeInto(*graph, {.only = device}, executable); }, graph, device,
                 executable);
}

void acceld_executable_close(acceld_executable* executable) { Close(executable); }

acceld_code acceld_queue_launch(acceld_queue* queue, acceld_executable* executable,
                                const acceld_bindings* bindings) {
  const acceld_bindings given = bindings != nullptr ? *bindings : acceld_bindings{};
  return Guarded([&] { return Launch(*queue, *executable->executable, given); }, queue, executable,
                 ArrayOf(given.views, given.view_count), ArrayOf(given.values, given.value_count));
}

uint64_t acceld_executable_room(const acceld_executable* executable, size_t bound_values) {
  return executable ? executable->executable->room() + bound_values : 0;
}

acceld_code acceld_executable_update_arguments(acceld_executable* executable, acceld_node node,
                                               size_t first, const acceld_argument* arguments,
                                               size_t count) {
  const auto change = [&](Scope scope, const Command& old) {
    return old.WithArguments(scope, first, {arguments, count});
  };
  return Update(executable, node, shm::Op::kKernel, change, ArrayOf(arguments, count));
}

acceld_code acceld_executable_update_geometry(acceld_executable* executable, acceld_node node,
                                              acceld_geometry geometry) {
  return Update(executable, node, shm::Op::kKernel,
                [&](Scope, const Command& old) { return old.WithGeometry(geometry); });
}

acceld_code acceld_executable_update_copy(acceld_executable* executable, acceld_node node,
                                          acceld_view dst, acceld_view src) {
  return UpdateCopy(executable, node, dst, src, nullptr);
}

acceld_code acceld_executable_update_copy_strided(acceld_executable* executable, acceld_node node,
                                                  acceld_view dst, acceld_view src, uint64_t count,
                                                  uint64_t block, uint64_t dst_stride,
                                                  uint64_t src_stride) {
  const Shape shape{count, block, dst_stride, src_stride};
  return UpdateCopy(executable, node, dst, src, &shape);
}

acceld_code acceld_executable_update_fill(acceld_executable* executable, acceld_node node,
                                          acceld_view dst, uint8_t value) {
  return Update(executable, node, shm::Op::kFill,
                [&](Scope scope, const Command&) { return Command::Fill(scope, dst, value); });
}

}  // extern "C"
}  // namespace acceld::client
