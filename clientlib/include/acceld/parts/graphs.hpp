// Graphs and their executables. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_GRAPHS_HPP_
#define ACCELD_PARTS_GRAPHS_HPP_

#include <acceld/parts/modules.hpp>
#include <acceld/parts/timelines.hpp>
#include <concepts>
#include <map>

namespace acceld {

using Node = acceld_node;
using Nodes = std::vector<Node>;
// From the names that nodes have to the devices that they are to run on.
using DeviceMap = std::map<std::string, std::string>;

struct Strides {
  uint64_t count, block, dst_stride, src_stride;
};

// A placeholder for the view that each launch binds at `index`.
inline View slot(uint32_t index, uint64_t size) {
  View view;
  view.range_ = acceld_slot(index, size);
  return view;
}

// The value that the lowest of the timeline's nodes takes in one launch.
struct BoundValue {
  Timeline timeline;
  uint64_t value;

  acceld_bound_value c() const { return {timeline.get(), value}; }
};

// Updates hold from the next launch on.
class Executable : public detail::Shared<acceld_executable, acceld_executable_close> {
 public:
  using Shared::Shared;

  void update_argument(Node node, size_t index, const Argument& argument) const {
    update_arguments(node, {argument}, index);
  }
  void update_arguments(Node node, const Arguments& arguments, size_t first = 0) const {
    detail::check(acceld_executable_update_arguments(
        get(), node, first, detail::to_c(arguments).data(), arguments.size()));
  }
  void update_geometry(Node node, const LaunchGeometry& geometry) const {
    detail::check(acceld_executable_update_geometry(get(), node, geometry.c()));
  }
  void update_copy(Node node, const View& dst, const View& src) const {
    detail::check(acceld_executable_update_copy(get(), node, dst.range(), src.range()));
  }
  void update_copy_strided(Node node, const View& dst, const View& src, Strides strides) const {
    detail::check(acceld_executable_update_copy_strided(get(), node, dst.range(), src.range(),
                                                        strides.count, strides.block,
                                                        strides.dst_stride, strides.src_stride));
  }
  void update_fill(Node node, const View& dst, uint8_t value) const {
    detail::check(acceld_executable_update_fill(get(), node, dst.range(), value));
  }

  // How many commands the next launch counts as, for Queue::reserve.
  uint64_t room(size_t bound_values = 0) const {
    return acceld_executable_room(get(), bound_values);
  }
};

class Graph : public detail::Shared<acceld_graph, acceld_graph_close> {
 public:
  Graph() = default;
  explicit Graph(acceld_graph* raw, const std::shared_ptr<void>& parent = nullptr)
      : Shared(raw, parent), parent_(parent) {}

  uint32_t size() const { return acceld_graph_size(get()); }

  Node copy(const std::string& device, const View& dst, const View& src, const Nodes& after = {},
            const std::string& label = {}) const {
    return add(acceld_graph_copy, device, after, label, dst.range(), src.range());
  }
  Node copy_strided(const std::string& device, const View& dst, const View& src, Strides strides,
                    const Nodes& after = {}, const std::string& label = {}) const {
    return add(acceld_graph_copy_strided, device, after, label, dst.range(), src.range(),
               strides.count, strides.block, strides.dst_stride, strides.src_stride);
  }
  Node fill(const std::string& device, const View& dst, uint8_t value, const Nodes& after = {},
            const std::string& label = {}) const {
    return add(acceld_graph_fill, device, after, label, dst.range(), value);
  }
  Node kernel(const std::string& device, const Kernel& kernel, const LaunchGeometry& geometry,
              const Arguments& arguments = {}, const Nodes& after = {},
              const std::string& label = {}) const {
    return add(acceld_graph_kernel, device, after, label, kernel.get(), geometry.c(),
               detail::to_c(arguments).data(), arguments.size());
  }
  Node wait(const std::string& device, const Timeline& timeline, uint64_t value,
            const Nodes& after = {}, const std::string& label = {}) const {
    return add(acceld_graph_wait, device, after, label, timeline.get(), value);
  }
  Node signal(const std::string& device, const Timeline& timeline, uint64_t value,
              const Nodes& after = {}, const std::string& label = {}) const {
    return add(acceld_graph_signal, device, after, label, timeline.get(), value);
  }
  Node empty(const std::string& device, const Nodes& after = {},
             const std::string& label = {}) const {
    return add(acceld_graph_empty, device, after, label);
  }

  // A copy of `inner` as it is now: on one device, or with its nodes on their own.
  Node subgraph(const std::string& device, const Graph& inner, const Nodes& after = {},
                const std::string& label = {}) const {
    return add(acceld_graph_subgraph, device, after, label, inner.get());
  }
  Node subgraph(const Graph& inner, const Nodes& after = {}, const std::string& label = {}) const {
    return subgraph("", inner, after, label);
  }
  Node node_in(Node subgraph, Node inner) const {
    Node node = 0;
    detail::check(acceld_graph_node_in(get(), subgraph, inner, &node));
    return node;
  }

  void add_edge(Node from, Node to) const { detail::check(acceld_graph_add_edge(get(), from, to)); }
  void set_device(Node node, const std::string& device) const {
    detail::check(acceld_graph_set_device(get(), node, detail::c_str(device)));
  }
  void set_step(const Timeline& timeline, uint64_t step) const {
    detail::check(acceld_graph_set_step(get(), timeline.get(), step));
  }

  std::string dot() const {
    struct Text {
      std::string whole;
      static Text from(const char& first) { return {&first}; }
    };
    return std::move(detail::collect<Text>(acceld_graph_dot, get()).front().whole);
  }

  Executable finalize(const DeviceMap& map = {}) const {
    std::vector<acceld_device_pair> pairs;
    pairs.reserve(map.size());
    for (const auto& [from, to] : map) pairs.push_back({detail::c_str(from), detail::c_str(to)});
    return wrap(acceld_graph_finalize, pairs.data(), pairs.size());
  }
  // With every node on `device`. A template, so that {{"a", "b"}} can only be a map.
  template <std::convertible_to<std::string> Name>
  Executable finalize(const Name& device) const {
    return wrap(acceld_graph_finalize_on, detail::c_str(device));
  }

 private:
  template <typename Add, typename... Operands>
  Node add(Add add_node, const std::string& device, const Nodes& after, const std::string& label,
           Operands... operands) const {
    const acceld_node_spec spec{detail::c_str(device), after.data(), after.size(),
                                detail::c_str(label)};
    Node node = 0;
    detail::check(add_node(get(), spec, operands..., &node));
    return node;
  }

  // An executable keeps the client, but not the graph, which may hold buffers that updates drop.
  template <typename Finalize, typename... Operands>
  Executable wrap(Finalize finalize_graph, Operands... operands) const {
    acceld_executable* executable = nullptr;
    detail::check(finalize_graph(get(), operands..., &executable));
    return Executable(executable, parent_.lock());
  }

  std::weak_ptr<void> parent_;
};

}  // namespace acceld

#endif  // ACCELD_PARTS_GRAPHS_HPP_
