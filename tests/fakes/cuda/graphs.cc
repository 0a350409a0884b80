// Graphs of kernels, copies and fills, and their executables.
#include <algorithm>
#include <variant>

#include "tests/fakes/cuda/work.h"

namespace acceld::fake::cuda {

// The driver settles how to reach a copy's or a fill's memory when it is told the address, so the
// node is of no use once that mapping has gone, whatever takes its place.
class Side {
 public:
  explicit Side(const Operand& operand)
      : data_(operand.data), device_(operand.device), mapping_(operand.use) {
    Require(device_ != Operand::kPageable, "the fake's graphs take no pageable memory");
  }

  int device() const { return device_; }

  Operand Use() const {
    Operand operand{data_, device_, mapping_.lock()};
    Require(operand.use != nullptr, "a node's memory has been unmapped");
    return operand;
  }

 private:
  std::byte* data_;
  int device_;
  std::weak_ptr<const void> mapping_;
};

struct CopyNode {
  Side dst;
  Side src;
  Shape shape;
};

struct FillNode {
  Side dst;
  uint64_t size;
  uint8_t value;
};

using Action = std::variant<std::monostate, CopyNode, FillNode, Launch>;

struct Step {
  Action action;
  std::vector<uint32_t> after{};
};

// As in the driver, one graph is not safe from several threads at once.
struct Graph {
  std::vector<Step> steps;
  std::vector<CUgraphNode> nodes;
};

struct GraphNode {
  CUgraph graph;
  uint32_t index;
};

struct Executable {
  Context* context;
  CUgraph graph;
  std::vector<Step> steps;
  // Of the latest launch.
  std::weak_ptr<Engine> engine{};
  uint64_t ticket = 0;
};

namespace {

void RequireCurrent(CUcontext context) {
  Require(context == reinterpret_cast<CUcontext>(&CurrentContext()),
          "the fake models only graphs of the current context", CUDA_ERROR_INVALID_CONTEXT);
}

uint32_t IndexIn(CUgraph graph, CUgraphNode handle) {
  const auto node = state().graph_nodes.Get(handle);
  Require(node->graph == graph, "the node is of another graph");
  return node->index;
}

std::shared_ptr<Executable> ExecutableOf(CUgraphExec handle) {
  auto executable = state().executables.Get(handle);
  RequireCurrent(reinterpret_cast<CUcontext>(executable->context));
  return executable;
}

// Nothing if the driver refuses the pitches.
std::optional<CopyNode> CheckCopy(const CUDA_MEMCPY3D& p, CUcontext context) {
  RequireCurrent(context);
  Require(p.srcMemoryType == CU_MEMORYTYPE_UNIFIED && p.dstMemoryType == CU_MEMORYTYPE_UNIFIED &&
              (p.srcXInBytes | p.srcY | p.srcZ | p.dstXInBytes | p.dstY | p.dstZ) == 0 &&
              p.Depth == 1,
          "the fake models only unified addresses without offsets or depth");
  Require((p.srcLOD | p.dstLOD) == 0 && p.reserved0 == nullptr && p.reserved1 == nullptr,
          "a reserved field is not 0");
  Require(p.WidthInBytes > 0 && p.Height > 0, "the copy is empty");
  const std::optional<Copy> copy =
      p.Height == 1 && (p.dstPitch | p.srcPitch) == 0
          ? Resolve(p.dstDevice, p.srcDevice, Shape::Contiguous(p.WidthInBytes))
          : ResolvePitched(p.dstDevice, p.srcDevice,
                           {p.Height, p.WidthInBytes, p.dstPitch, p.srcPitch});
  if (!copy) return std::nullopt;
  return CopyNode{Side(copy->dst), Side(copy->src), copy->shape};
}

FillNode CheckFill(const CUDA_MEMSET_NODE_PARAMS& p, CUcontext context) {
  RequireCurrent(context);
  Require(p.elementSize == 1 && p.height == 1, "the fake models only a row of bytes");
  Require(p.width > 0 && p.value <= UINT8_MAX, "the fill is empty, or its value is too large");
  return {Side(Resolve(p.dst, p.width, Access::kReadWrite)), p.width,
          static_cast<uint8_t>(p.value)};
}

CUresult GraphCreate(CUgraph* handle, unsigned flags) {
  Require(flags == 0, "the flags must be 0");
  *handle = state().graphs.Add(std::make_shared<Graph>());
  return CUDA_SUCCESS;
}

CUresult GraphDestroy(CUgraph handle) {
  const auto graph = state().graphs.Remove(handle);
  for (CUgraphNode node : graph->nodes) state().graph_nodes.Remove(node);
  return Health();
}

CUresult Add(CUgraphNode* node, CUgraph handle, const CUgraphNode* after, size_t count,
             std::optional<Action> action) {
  if (!action) return CUDA_ERROR_INVALID_VALUE;
  const auto graph = state().graphs.Get(handle);
  Step step{*std::move(action)};
  for (size_t i = 0; i < count; ++i) step.after.push_back(IndexIn(handle, after[i]));
  std::sort(step.after.begin(), step.after.end());
  Require(std::adjacent_find(step.after.begin(), step.after.end()) == step.after.end(),
          "a dependency is there twice");
  *node = state().graph_nodes.Add(
      std::make_shared<GraphNode>(GraphNode{handle, static_cast<uint32_t>(graph->steps.size())}));
  graph->nodes.push_back(*node);
  graph->steps.push_back(std::move(step));
  return CUDA_SUCCESS;
}

CUresult AddEmpty(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  return Add(node, graph, after, count, Action());
}

CUresult AddKernel(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                   const CUDA_KERNEL_NODE_PARAMS* launch) {
  return Add(node, graph, after, count, CheckLaunch(*launch));
}

CUresult AddCopy(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                 const CUDA_MEMCPY3D* copy, CUcontext context) {
  return Add(node, graph, after, count, CheckCopy(*copy, context));
}

CUresult AddFill(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                 const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  return Add(node, graph, after, count, CheckFill(*fill, context));
}

CUresult Instantiate(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  Require(flags == 0, "the fake does not model these flags");
  *handle = state().executables.Add(std::make_shared<Executable>(
      Executable{&CurrentContext(), graph, state().graphs.Get(graph)->steps}));
  ++CurrentContext().objects;
  return CUDA_SUCCESS;
}

CUresult ExecDestroy(CUgraphExec handle) {
  --state().executables.Remove(handle)->context->objects;
  return Health();
}

template <typename Kind>
Kind& ActionOf(CUgraphExec handle, CUgraphNode node) {
  const auto executable = ExecutableOf(handle);
  const uint32_t index = IndexIn(executable->graph, node);
  Require(index < executable->steps.size(), "the node was added after the instantiation");
  auto* action = std::get_if<Kind>(&executable->steps[index].action);
  Require(action != nullptr, "the node is of another kind");
  return *action;
}

CUresult SetKernel(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* launch) {
  std::optional<Launch> next = CheckLaunch(*launch);
  if (!next) return CUDA_ERROR_INVALID_VALUE;
  ActionOf<Launch>(handle, node) = *std::move(next);
  return CUDA_SUCCESS;
}

// A caller that knows only addresses learns from the refusal that memory is of another kind.
CUresult SetCopy(CUgraphExec handle, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                 CUcontext context) {
  auto& action = ActionOf<CopyNode>(handle, node);
  Require(action.shape.count == 1 && copy->Height == 1, "only 1-dimensional copies can be updated");
  const std::optional<CopyNode> next = CheckCopy(*copy, context);
  if (!next || next->dst.device() != action.dst.device() ||
      next->src.device() != action.src.device()) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  action = *next;
  return CUDA_SUCCESS;
}

// A new width "may cause the update to be rejected". Here a larger one always does.
CUresult SetFill(CUgraphExec handle, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill,
                 CUcontext context) {
  auto& action = ActionOf<FillNode>(handle, node);
  const FillNode next = CheckFill(*fill, context);
  if (next.dst.device() != action.dst.device() || next.size > action.size) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  action = next;
  return CUDA_SUCCESS;
}

Task TaskOf(const Action& action) {
  if (const auto* copy = std::get_if<CopyNode>(&action)) {
    return std::vector<Copy>{{copy->dst.Use(), copy->src.Use(), copy->shape}};
  }
  if (const auto* fill = std::get_if<FillNode>(&action)) {
    return Fill{fill->dst.Use(), fill->size, fill->value};
  }
  if (const auto* launch = std::get_if<Launch>(&action)) return launch->Call();
  return {};
}

CUresult GraphUpload(CUgraphExec handle, CUstream stream) {
  ExecutableOf(handle);
  EngineOf(stream)->SubmitGraph({});
  return CUDA_SUCCESS;
}

CUresult GraphLaunch(CUgraphExec handle, CUstream stream) {
  const auto executable = ExecutableOf(handle);
  const auto engine = EngineOf(stream);
  const auto before = executable->engine.lock();
  Require(before == nullptr || before == engine || before->Done(executable->ticket),
          "the fake does not order one executable's launches across streams");
  std::vector<Node> nodes;
  nodes.reserve(executable->steps.size());
  for (const Step& step : executable->steps) nodes.push_back({TaskOf(step.action), step.after});
  executable->engine = engine;
  executable->ticket = engine->submitted() + 1;
  engine->SubmitGraph(std::move(nodes));
  return CUDA_SUCCESS;
}

}  // namespace

std::vector<Entry> GraphEntries() {
  return {
      FAKE_CUDA_ENTRY(cuGraphCreate, 10000, kHealth, GraphCreate),
      FAKE_CUDA_ENTRY(cuGraphDestroy, 10000, kInit, GraphDestroy),
      FAKE_CUDA_ENTRY(cuGraphAddEmptyNode, 10000, kHealth, AddEmpty),
      FAKE_CUDA_ENTRY(cuGraphAddKernelNode, 12000, kContext, AddKernel),
      FAKE_CUDA_ENTRY(cuGraphAddMemcpyNode, 10000, kContext, AddCopy),
      FAKE_CUDA_ENTRY(cuGraphAddMemsetNode, 10000, kContext, AddFill),
      FAKE_CUDA_ENTRY(cuGraphInstantiateWithFlags, 11040, kContext, Instantiate),
      FAKE_CUDA_ENTRY(cuGraphExecDestroy, 10000, kInit, ExecDestroy),
      FAKE_CUDA_ENTRY(cuGraphExecKernelNodeSetParams, 12000, kContext, SetKernel),
      FAKE_CUDA_ENTRY(cuGraphExecMemcpyNodeSetParams, 10020, kContext, SetCopy),
      FAKE_CUDA_ENTRY(cuGraphExecMemsetNodeSetParams, 10020, kContext, SetFill),
      FAKE_CUDA_ENTRY(cuGraphUpload, 11010, kContext, GraphUpload),
      FAKE_CUDA_ENTRY(cuGraphLaunch, 10000, kContext, GraphLaunch),
  };
}

}  // namespace acceld::fake::cuda
