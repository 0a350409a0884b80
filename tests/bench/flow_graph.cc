#include "tests/bench/flow_graph.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/task_arena.h>

#include <deque>
#include <memory>

namespace acceld::bench {
namespace {

namespace flow = oneapi::tbb::flow;

template <typename Policy>
class FlowGraph {
 public:
  FlowGraph(const Dag& dag, std::span<Cell> cells, FlowOptions options) : arena_(options.threads) {
    arena_.execute([&] { graph_.reset(); });  // Which moves it to this arena.
    for (uint32_t i = 0; i < dag.size(); ++i) {
      if (i < options.first_busy) {
        nodes_.emplace_back(graph_, [](flow::continue_msg) noexcept {});
      } else {
        nodes_.emplace_back(graph_, [&cell = cells[i], i, steps = options.steps](
                                        flow::continue_msg) noexcept { Churn(cell, i, steps); });
      }
      for (const uint32_t earlier : dag[i]) flow::make_edge(nodes_[earlier], nodes_[i]);
      if (dag[i].empty()) roots_.push_back(i);
    }
  }

  void Run() {
    arena_.execute([&] {
      for (const uint32_t root : roots_) nodes_[root].try_put({});
      graph_.wait_for_all();
    });
  }

 private:
  oneapi::tbb::task_arena arena_;
  flow::graph graph_;
  std::deque<flow::continue_node<flow::continue_msg, Policy>> nodes_;
  std::vector<uint32_t> roots_;
};

template <typename Policy>
std::function<void()> Build(const Dag& dag, std::span<Cell> cells, FlowOptions options) {
  return [graph = std::make_shared<FlowGraph<Policy>>(dag, cells, options)] { graph->Run(); };
}

}  // namespace

std::function<void()> BuildFlowGraph(const Dag& dag, std::span<Cell> cells, FlowOptions options) {
  return options.lightweight ? Build<flow::lightweight>(dag, cells, options)
                             : Build<flow::queueing>(dag, cells, options);
}

}  // namespace acceld::bench
