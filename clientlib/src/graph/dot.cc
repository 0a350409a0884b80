#include "clientlib/src/graph/dot.h"

namespace acceld::client {
namespace {

constexpr size_t kColours = 12;  // Of the scheme set312.

// For use within double quotes, where Graphviz gives both \ and & a meaning.
std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

std::string Describe(const Command& command) {
  if (command.kernel) return Cat("kernel ", command.kernel->first().name);
  if (command.timeline) return Cat(command.noun(), " ", command.value);
  if (command.operands.empty()) return command.noun();
  const Shape& shape = command.shape;
  return Cat(command.noun(), " ", shape.count == 1 ? "" : Cat(shape.count, " x "),
             FormatSize(shape.block));
}

}  // namespace

std::string ToDot(const Blueprint& graph) {
  std::string dot =
      "digraph {\n"
      "  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color=gray];\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", "
      "colorscheme=set312];\n";
  std::unordered_map<std::string_view, size_t> colours;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const size_t colour = colours.try_emplace(node.device, colours.size()).first->second;
    if (node.role == Node::Role::kEntry) {
      dot += Cat("  subgraph cluster_", i, " {\n  label=\"", Escape(node.label), "\";\n");
    }
    dot += Cat("  ", i, " [fillcolor=", colour % kColours + 1, ", label=\"", i);
    if (node.role == Node::Role::kPlain) {
      dot += Cat(node.label.empty() ? "" : ": ", Escape(node.label), "\\n",
                 Escape(Describe(*node.command)), "\\n", Escape(node.device));
    }
    dot += node.role == Node::Role::kExit ? "\"];\n  }\n" : "\"];\n";
  }
  for (const shm::GraphEdge edge : graph.edges) dot += Cat("  ", edge.from, " -> ", edge.to, ";\n");
  return dot + "}\n";
}

}  // namespace acceld::client
