#include "daemon/gateway/commands.h"

#include "daemon/gateway/operands.h"

namespace acceld::gateway {
namespace {

// A graph with a queue's methods, each of which adds the node that `spec` places.
struct NodeMaker {
  void copy(const View& dst, const View& src) const {
    graph.copy(spec.device(), dst, src, after, spec.label());
  }
  void copy_strided(const View& dst, const View& src, Strides strides) const {
    graph.copy_strided(spec.device(), dst, src, strides, after, spec.label());
  }
  void fill(const View& dst, uint8_t value) const {
    graph.fill(spec.device(), dst, value, after, spec.label());
  }
  void wait(const Timeline& timeline, uint64_t value) const {
    graph.wait(spec.device(), timeline, value, after, spec.label());
  }
  void signal(const Timeline& timeline, uint64_t value) const {
    graph.signal(spec.device(), timeline, value, after, spec.label());
  }
  void launch(const Kernel& kernel, const LaunchGeometry& geometry,
              const Arguments& arguments) const {
    graph.kernel(spec.device(), kernel, geometry, arguments, after, spec.label());
  }

  const Graph& graph;
  const v1::Node& spec;
  const Nodes& after;
};

// Either kind of copy. Operands::entries has the destination first.
template <typename Copy>
Result<std::pair<View, View>> FindEnds(Operands& operands, const Copy& copy) {
  View dst = TRY(operands.FindView(copy.dst()));
  return std::pair(std::move(dst), TRY(operands.FindView(copy.src())));
}

// `target` is a Queue or a NodeMaker.
template <typename Target>
Status Issue(Operands& operands, const v1::Command& command, const Target& target) {
  switch (command.command_case()) {
    case v1::Command::kCopy: {
      const auto [dst, src] = TRY(FindEnds(operands, command.copy()));
      target.copy(dst, src);
      return {};
    }
    case v1::Command::kCopyStrided: {
      const auto [dst, src] = TRY(FindEnds(operands, command.copy_strided()));
      target.copy_strided(dst, src, StridesOf(command.copy_strided()));
      return {};
    }
    case v1::Command::kFill: {
      const uint8_t value = TRY(ByteOf(command.fill()));
      target.fill(TRY(operands.FindView(command.fill().dst())), value);
      return {};
    }
    case v1::Command::kWait:
      target.wait(*TRY(operands.Find<Timeline>(command.wait().handle())), command.wait().value());
      return {};
    case v1::Command::kSignal:
      target.signal(*TRY(operands.Find<Timeline>(command.signal().handle())),
                    command.signal().value());
      return {};
    case v1::Command::kKernel: {
      const v1::Command::Kernel& launch = command.kernel();
      const Kernel& kernel = TRY(operands.Find<HeldKernel>(launch.kernel()))->kernel;
      const Arguments arguments = TRY(operands.FindArguments(launch.arguments()));
      target.launch(kernel, TRY(GeometryOf(launch.geometry())), arguments);
      return {};
    }
    case v1::Command::kLaunch:
      return Fail(Code::kFailedPrecondition,
                  "an executable's launch cannot be a node: add its graph as a subgraph");
    case v1::Command::COMMAND_NOT_SET:
      break;
  }
  return UnknownKind();
}

Status Launch(Operands& operands, const v1::Command::Launch& launch, const Queue& queue) {
  const HeldExecutable& held = *TRY(operands.Find<HeldExecutable>(launch.executable()));
  std::vector<View> views;
  for (const v1::View& view : launch.views()) views.push_back(TRY(operands.FindView(view)));
  std::vector<BoundValue> values;
  for (const v1::Point& point : launch.values()) {
    values.push_back({*TRY(operands.Find<Timeline>(point.handle())), point.value()});
  }
  // One that is longer than a queue keeps libacceld's lock until its last piece is in.
  Lock turn(*held.turn, std::defer_lock);
  if (held.executable.room(values.size()) > limits::kCommandsPerQueue) turn.lock();
  queue.launch(held.executable, views, values);
  return {};
}

// Adds a command's node through `target`. `growth` has all of the node but its arguments.
template <typename Target>
Status AddCommand(const Session& session, const v1::Command& command, const Target& target,
                  Ledger& ledger, Tally growth) {
  growth.arguments = command.kernel().arguments_size();
  for (const v1::Argument& argument : command.kernel().arguments()) {
    growth.data_bytes += argument.raw().size();
  }
  Operands operands(session);
  TRY(ledger.Enter(session.program_bytes(), growth,
                   [&] { return Issue(operands, command, target); }));
  for (const std::shared_ptr<const Entry>& entry : operands.entries()) {
    if (!entry) continue;
    ledger.Keep(entry->claim);
    if (const auto* held = std::get_if<HeldKernel>(&entry->object)) {
      ledger.NoteText(held->name_bytes);
    }
  }
  return {};
}

Status AddSubgraph(const Session& session, const NodeMaker& maker, Ledger& ledger, Tally growth) {
  const auto inner = TRY(session.Find<HeldGraph>(maker.spec.subgraph()));
  // It lies between two nodes, and each of its own may get an edge from one and to the other.
  growth += growth;
  growth += inner->ledger.tally();
  growth.edges += 2 * inner->ledger.tally().nodes;
  TRY(ledger.Enter(session.program_bytes(), growth, [&] {
    maker.graph.subgraph(maker.spec.device(), inner->graph, maker.after, maker.spec.label());
    return Status();
  }));
  ledger.KeepAllOf(inner->ledger);
  return {};
}

Status Apply(Operands& operands, const v1::Update& update, const Executable& executable) {
  const Node node = update.node();
  switch (update.update_case()) {
    case v1::Update::kArguments:
      executable.update_arguments(node, TRY(operands.FindArguments(update.arguments().arguments())),
                                  update.arguments().first());
      return {};
    case v1::Update::kGeometry:
      executable.update_geometry(node, TRY(GeometryOf(update.geometry())));
      return {};
    case v1::Update::kCopy: {
      const auto [dst, src] = TRY(FindEnds(operands, update.copy()));
      executable.update_copy(node, dst, src);
      return {};
    }
    case v1::Update::kCopyStrided: {
      const auto [dst, src] = TRY(FindEnds(operands, update.copy_strided()));
      executable.update_copy_strided(node, dst, src, StridesOf(update.copy_strided()));
      return {};
    }
    case v1::Update::kFill: {
      const uint8_t value = TRY(ByteOf(update.fill()));
      executable.update_fill(node, TRY(operands.FindView(update.fill().dst())), value);
      return {};
    }
    case v1::Update::UPDATE_NOT_SET:
      break;
  }
  return UnknownKind();
}

}  // namespace

Room RoomOf(const Session& session, const v1::Command& command) {
  if (command.has_launch()) {
    const v1::Command::Launch& launch = command.launch();
    const uint64_t own = uint64_t{1} + launch.views_size() + launch.values_size();
    const auto held = session.Find<HeldExecutable>(launch.executable());
    const uint64_t all = held.ok() ? (*held)->executable.room(launch.values_size()) : 0;
    return {own, std::max(all, own) - own};
  }
  if (!command.has_kernel()) return {1};
  // Only an argument that is given as bytes can take more than one place.
  uint64_t own = 1;
  for (const v1::Argument& argument : command.kernel().arguments()) {
    const auto bytes = std::as_bytes(std::span(argument.raw()));
    own += bytes.empty() ? 1 : room({Argument::from_bytes(bytes)}) - 1;
  }
  return {own};
}

Status Enqueue(const Session& session, const v1::Command& command, const Queue& queue) {
  Operands operands(session);
  return command.has_launch() ? Launch(operands, command.launch(), queue)
                              : Issue(operands, command, queue);
}

Status Record(const Session& session, const v1::Command& command, const BatchQueue& recorder) {
  // One edge from the command before, and for a wait perhaps one from its signal.
  return AddCommand(session, command, recorder.queue, recorder.recording->ledger,
                    {.nodes = 1, .edges = 2, .longest_device = recorder.queue.device().size()});
}

Result<Node> AddNode(const Session& session, const v1::Node& node, const HeldGraph& graph) {
  const Nodes after(node.after().begin(), node.after().end());
  const NodeMaker maker{graph.graph, node, after};
  const Tally growth{.nodes = 1,
                     .edges = after.size(),
                     .data_bytes = node.label().size(),
                     .text_bytes = node.label().size(),
                     .longest_device = node.device().size()};
  if (node.has_command()) {
    TRY(AddCommand(session, node.command(), maker, graph.ledger, growth));
  } else if (node.has_subgraph()) {
    TRY(AddSubgraph(session, maker, graph.ledger, growth));
  } else if (node.has_empty()) {
    TRY(graph.ledger.Enter(session.program_bytes(), growth, [&] {
      graph.graph.empty(node.device(), after, node.label());
      return Status();
    }));
  } else {
    return UnknownKind();
  }
  return graph.graph.size() - 1;
}

Status Update(const Session& session, const v1::Update& update, const HeldExecutable& target) {
  Operands operands(session);
  TRY(Apply(operands, update, target.executable));
  size_t index = update.arguments().first();
  for (const std::shared_ptr<const Entry>& entry : operands.entries()) {
    target.updated[{update.node(), index++}] = entry ? entry->claim : nullptr;
  }
  return {};
}

}  // namespace acceld::gateway
