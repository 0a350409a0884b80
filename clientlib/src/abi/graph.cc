// The C interface: building and recording graphs.
#include "clientlib/src/abi/abi.h"
#include "clientlib/src/graph/dot.h"

namespace acceld::client {
namespace {

Status Tell(const Result<uint32_t>& number, acceld_node* node) {
  if (number.ok() && node != nullptr) *node = *number;
  return number.status();
}

// Adds a node with the command that `make(scope)` returns.
template <typename Make, typename... Pointees>
acceld_code Add(acceld_graph* graph, const acceld_node_spec& spec, acceld_node* node,
                const Make& make, Pointees*... pointers) {
  return Guarded(
      [&]() -> Status {
        TRY(graph->connection().CheckUsable());
        const Scope scope = graph->graph->scope();
        return Tell(graph->graph->Add(spec, (pointers && ...) ? make(scope) : NullArgument()),
                    node);
      },
      graph);
}

acceld_code AddOnTimeline(acceld_graph* graph, const acceld_node_spec& spec, shm::Op op,
                          acceld_timeline* timeline, uint64_t value, acceld_node* node) {
  return Add(
      graph, spec, node,
      [&](Scope scope) { return Command::OnTimeline(scope, op, timeline->timeline, value); },
      timeline);
}

}  // namespace

extern "C" {

acceld_code acceld_client_graph(acceld_client* client, acceld_graph** graph) {
  return Guarded(
      [&]() -> Status {
        TRY(client->connection().CheckUsable());
        *graph = new acceld_graph{std::make_shared<Graph>(client->client)};
        return {};
      },
      client, graph);
}

void acceld_graph_close(acceld_graph* graph) { Close(graph); }

uint32_t acceld_graph_size(const acceld_graph* graph) { return graph ? graph->graph->size() : 0; }

acceld_view acceld_slot(uint32_t index, uint64_t size) { return SlotView(index, size); }

acceld_code acceld_graph_copy(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                              acceld_view src, acceld_node* node) {
  return Add(graph, spec, node,
             [&](Scope scope) { return Command::Copy(scope, dst, src, nullptr); });
}

acceld_code acceld_graph_copy_strided(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                                      acceld_view src, uint64_t count, uint64_t block,
                                      uint64_t dst_stride, uint64_t src_stride, acceld_node* node) {
  const Shape shape{count, block, dst_stride, src_stride};
  return Add(graph, spec, node,
             [&](Scope scope) { return Command::Copy(scope, dst, src, &shape); });
}

acceld_code acceld_graph_fill(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                              uint8_t value, acceld_node* node) {
  return Add(graph, spec, node, [&](Scope scope) { return Command::Fill(scope, dst, value); });
}

acceld_code acceld_graph_kernel(acceld_graph* graph, acceld_node_spec spec, acceld_kernel* kernel,
                                acceld_geometry geometry, const acceld_argument* arguments,
                                size_t count, acceld_node* node) {
  const auto make = [&](Scope scope) {
    return Command::Launch(scope, kernel->kernel, geometry, {arguments, count});
  };
  return Add(graph, spec, node, make, kernel, ArrayOf(arguments, count));
}

acceld_code acceld_graph_wait(acceld_graph* graph, acceld_node_spec spec, acceld_timeline* timeline,
                              uint64_t value, acceld_node* node) {
  return AddOnTimeline(graph, spec, shm::Op::kWait, timeline, value, node);
}

acceld_code acceld_graph_signal(acceld_graph* graph, acceld_node_spec spec,
                                acceld_timeline* timeline, uint64_t value, acceld_node* node) {
  return AddOnTimeline(graph, spec, shm::Op::kSignal, timeline, value, node);
}

acceld_code acceld_graph_empty(acceld_graph* graph, acceld_node_spec spec, acceld_node* node) {
  return Add(graph, spec, node, [](Scope) { return Result<Command>(Command{}); });
}

acceld_code acceld_graph_subgraph(acceld_graph* graph, acceld_node_spec spec, acceld_graph* inner,
                                  acceld_node* node) {
  return Guarded([&] { return Tell(graph->graph->AddSubgraph(spec, *inner->graph), node); }, graph,
                 inner);
}

acceld_code acceld_graph_node_in(acceld_graph* graph, acceld_node subgraph, acceld_node inner,
                                 acceld_node* node) {
  return Guarded([&] { return Tell(graph->graph->NodeIn(subgraph, inner), node); }, graph, node);
}

acceld_code acceld_graph_add_edge(acceld_graph* graph, acceld_node from, acceld_node to) {
  return Guarded([&] { return graph->graph->AddEdge(from, to); }, graph);
}

acceld_code acceld_graph_set_device(acceld_graph* graph, acceld_node node, const char* device) {
  return Guarded([&] { return graph->graph->SetDevice(node, device); }, graph, device);
}

acceld_code acceld_graph_set_step(acceld_graph* graph, acceld_timeline* timeline, uint64_t step) {
  return Guarded([&] { return graph->graph->SetStep(*timeline->timeline, step); }, graph, timeline);
}

acceld_code acceld_graph_dot(acceld_graph* graph, void (*take)(void*, const char*), void* context) {
  return Guarded(
      [&]() -> Status {
        const std::string dot = ToDot(TRY(graph->graph->Snapshot()));
        take(context, dot.c_str());
        return {};
      },
      graph, take);
}

acceld_code acceld_queue_begin_recording(acceld_queue* queue, acceld_graph* graph) {
  return Guarded(
      [&]() -> Status {
        TRY(Scope::OfQueue(*queue->queue).CheckOwner(graph->connection(), "graph"));
        TRY(queue->connection().CheckUsable());
        return queue->recorder.Begin(graph->graph);
      },
      queue, graph);
}

acceld_code acceld_queue_end_recording(acceld_queue* queue) {
  return Guarded(
      [&]() -> Status {
        TRY(queue->connection().CheckUsable());
        return queue->recorder.End();
      },
      queue);
}

acceld_code acceld_queue_last_recorded(acceld_queue* queue, acceld_node* node) {
  return Guarded(
      [&]() -> Status {
        TRY(queue->connection().CheckUsable());
        return Tell(queue->recorder.Last(), node);
      },
      queue, node);
}

}  // extern "C"
}  // namespace acceld::client
