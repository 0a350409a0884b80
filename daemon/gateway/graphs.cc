// Graphs and executables.
#include "daemon/gateway/commands.h"

namespace acceld::gateway {
namespace {

using Edit = v1::EditGraphRequest;

// A graph's text, with the memory that it takes until the caller has read it.
struct Dot {
  Allowance::Share share;
  std::string text;
};

Result<Dot> DotOf(Caller caller, uint32_t handle) {
  const auto held = TRY(caller.session.Find<HeldGraph>(handle));
  const Lock lock = TRY(caller.session.LockGraphs(caller.call));
  Dot dot{TRY(caller.session.program_bytes().Take(held->ledger.tally().dot_bytes()))};
  dot.text = held->graph.dot();
  return dot;
}

Result<HeldExecutable> ExecutableOf(Caller caller, const v1::FinalizeRequest& request) {
  const auto held = TRY(caller.session.Find<HeldGraph>(request.graph()));
  const Lock lock = TRY(caller.session.LockGraphs(caller.call));
  HeldExecutable made{TRY(held->ledger.Copy(caller.session.program_bytes()))};
  const DeviceMap map(request.device_map().begin(), request.device_map().end());
  made.executable =
      request.device().empty() ? held->graph.finalize(map) : held->graph.finalize(request.device());
  return made;
}

}  // namespace

Result<v1::Handle> CreateGraph(Caller caller, const v1::Empty& /*request*/) {
  return KeepUndescribed(caller, HeldGraph{{}, caller.session.client().graph()});
}

Result<v1::EditGraphReply> EditGraph(Caller caller, const Edit& request) {
  const Session& session = caller.session;
  const auto held = TRY(session.Find<HeldGraph>(request.graph()));
  const Graph& graph = held->graph;
  const Lock lock = TRY(caller.session.LockGraphs(caller.call));
  const Patience patience = caller.call.patience();
  v1::EditGraphReply reply;
  TRY(ForEach("nodes", request.nodes(), [&](const v1::Node& node) -> Status {
    reply.add_nodes(TRY(AddNode(session, node, *held)));
    return {};
  }));
  TRY(ForEach("edges", request.edges(), [&](const Edit::Edge& edge) {
    return held->ledger.Enter(session.program_bytes(), {.edges = 1}, [&] {
      graph.add_edge(edge.source(), edge.target());
      return Status();
    });
  }));
  TRY(ForEach("placements", request.placements(), [&](const Edit::Placement& placement) -> Status {
    TRY(patience.Check());  // Each may move a large subgraph, so together they may take minutes.
    const Tally growth{.longest_device = placement.device().size()};
    return held->ledger.Enter(session.program_bytes(), growth, [&] {
      graph.set_device(placement.node(), placement.device());
      return Status();
    });
  }));
  TRY(ForEach("steps", request.steps(), [&](const Edit::Step& step) -> Status {
    graph.set_step(*TRY(session.Find<Timeline>(step.timeline())), step.step());
    return {};
  }));
  reply.set_size(graph.size());
  return reply;
}

Result<v1::NodeNumber> NodeIn(Caller caller, const v1::NodeInRequest& request) {
  const auto held = TRY(caller.session.Find<HeldGraph>(request.graph()));
  v1::NodeNumber number;
  number.set_node(held->graph.node_in(request.subgraph(), request.inner()));
  return number;
}

Status ExportDot(Caller caller) {
  const Dot dot = TRY(DotOf(caller, TRY(ReadRequest<v1::Handle>(caller.call)).handle()));
  return WriteChunks(caller.call, dot.text);
}

Result<v1::Handle> Finalize(Caller caller, const v1::FinalizeRequest& request) {
  if (!request.device().empty() && !request.device_map().empty()) {
    return Fail(Code::kInvalidArgument, "a graph is finalized with a map or one device, not both");
  }
  return KeepUndescribed(caller, TRY(ExecutableOf(caller, request)));
}

Result<v1::Empty> UpdateExecutable(Caller caller, const v1::UpdateExecutableRequest& request) {
  const auto held = TRY(caller.session.Find<HeldExecutable>(request.executable()));
  const Lock turn = TRY(Acquire(*held->turn, caller.call.patience()));
  TRY(ForEach("updates", request.updates(),
              [&](const v1::Update& update) { return Update(caller.session, update, *held); }));
  return v1::Empty();
}

}  // namespace acceld::gateway
