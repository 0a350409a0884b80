#include "clientlib/src/graph/finalize.h"

#include <algorithm>

#include "clientlib/src/program.h"

namespace acceld::client {
namespace {

// Turns the names that nodes have into places in the list of the executable's devices.
class DeviceChooser {
 public:
  explicit DeviceChooser(const DeviceList& devices) : devices_(devices) {}

  Status Follow(const Placement& placement, std::span<const Node> nodes) {
    if (placement.only != nullptr) only_ = TRY(IdOf(placement.only));
    if (placement.map.empty()) return {};
    std::unordered_set<std::string_view> names;
    for (const Node& node : nodes) names.insert(node.device);
    for (const acceld_device_pair& pair : placement.map) {
      if (pair.from == nullptr || pair.to == nullptr) return NullArgument();
      const std::string* from = devices_.Find(pair.from);
      if (from == nullptr && !names.contains(pair.from)) {
        return Fail(Code::kNotFound, "the map's ", Quote(pair.from),
                    " is neither a device nor a name in the graph");
      }
      const auto mapped = map_.try_emplace(from != nullptr ? *from : pair.from, pair.to).first;
      if (devices_.Find(mapped->second) != devices_.Find(pair.to)) {
        return Fail(Code::kInvalidArgument, "the map sends ", Quote(pair.from), " to two devices");
      }
    }
    return {};
  }

  // `name` outlives this object.
  Result<uint32_t> Choose(const std::string& name) {
    if (const auto known = chosen_.find(name); known != chosen_.end()) return known->second;
    const std::string* own = devices_.Find(name);
    const auto mapped = map_.find(own != nullptr ? *own : name);
    const char* id =
        only_ != nullptr ? only_ : TRY(IdOf(mapped != map_.end() ? mapped->second : name));
    const auto place =
        static_cast<uint32_t>(std::find(ids_.begin(), ids_.end(), id) - ids_.begin());
    if (place == ids_.size()) ids_.push_back(id);
    return chosen_[name] = place;
  }

  // Those that a node goes to have been refused by then, in its name.
  Status CheckTargets() const {
    for (const auto& [from, to] : map_) TRY(IdOf(to));
    return {};
  }

  std::span<const char* const> ids() const { return ids_; }

 private:
  // One device's id is always at one address.
  Result<const char*> IdOf(const std::string& name) const {
    if (const std::string* id = devices_.Find(name)) return id->c_str();
    return devices_.NotFound(name);
  }

  const DeviceList& devices_;
  const char* only_ = nullptr;
  std::unordered_map<std::string, std::string> map_;  // By id, where the key is a device.
  std::unordered_map<std::string_view, uint32_t> chosen_;
  std::vector<const char*> ids_;
};

// The parts of shm/graph.h that come from the nodes.
struct Description {
  std::vector<shm::WireCommand> commands;
  std::vector<shm::GraphNode> nodes;
  std::string text;
};

Status PlaceNode(const Node& node, DeviceChooser& chooser, Description& description,
                 Executable::Parts& parts) {
  const uint32_t device = TRY(chooser.Choose(node.device));
  const Incarnation* incarnation = TRY(node.command->Place(chooser.ids()[device]));
  node.command->Encode(incarnation, description.commands);
  description.nodes.push_back({device, static_cast<uint32_t>(node.label.size())});
  description.text += node.label;
  parts.usage.Add(*node.command, incarnation);
  parts.nodes.push_back({node.command, incarnation, node.label});
  return {};
}

Status CheckModules(std::span<const PlacedNode> nodes, uint64_t worker) {
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    const Incarnation* incarnation = nodes[i].incarnation;
    if (incarnation != nullptr && incarnation->module->worker() != worker) {
      return incarnation->Lost().In(shm::NodeName(i, nodes[i].label));
    }
  }
  return {};
}

template <typename Range>
std::span<const std::byte> BytesOf(const Range& items) {
  return std::as_bytes(std::span(items));
}

}  // namespace

Result<std::unique_ptr<Executable>> Finalize(const Graph& graph, const Placement& placement) {
  const Blueprint plan = TRY(graph.Snapshot());
  const std::shared_ptr<const DeviceList> devices = TRY(graph.client().Devices());
  DeviceChooser chooser(*devices);
  TRY(chooser.Follow(placement, plan.nodes));

  // Apart, since a return from within braces destroys none of the members made before it.
  Shifts shifts = TRY(Shifts::Create(plan.timelines));
  Executable::Parts parts{.shifts = std::move(shifts)};
  Description description;
  parts.nodes.reserve(plan.nodes.size());
  description.commands.reserve(plan.commands);
  for (uint32_t i = 0; i < plan.nodes.size(); ++i) {
    const Status placed = PlaceNode(plan.nodes[i], chooser, description, parts);
    if (!placed.ok()) return placed.In(shm::NodeName(i, plan.nodes[i].label));
  }
  TRY(chooser.CheckTargets());
  TRY(CheckNodesWritable(parts.nodes));

  const std::vector<shm::GraphTimeline> timelines = parts.shifts.Describe();
  const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
  const shm::GraphHeader header{count(description.commands),
                                count(description.nodes),
                                count(timelines),
                                count(plan.edges),
                                count(description.text),
                                static_cast<uint32_t>(parts.usage.slots())};
  Draft draft = TRY(Draft::Create(graph.client(), ProgramKind::kExecutable,
                                  shm::DescriptionBytes(header), chooser.ids()));
  TRY(CheckModules(parts.nodes, draft.worker()));
  std::unique_ptr<Hold> hold = TRY(draft.Build(
      {BytesOf(std::span(&header, 1)), BytesOf(description.commands), BytesOf(description.nodes),
       BytesOf(timelines), BytesOf(plan.edges), BytesOf(description.text)}));
  return std::make_unique<Executable>(std::move(parts), std::move(hold), draft.worker());
}

}  // namespace acceld::client
