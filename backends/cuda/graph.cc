#include "backends/cuda/graph.h"

#include <algorithm>

#include "backends/cuda/kernel.h"

namespace acceld::backend::cuda {
namespace {

bool IsPitched(const Shape& shape) {
  return shape.count > 1 && (shape.dst_stride != shape.block || shape.src_stride != shape.block);
}

CUDA_MEMCPY3D CopyParameters(const Transfer& transfer) {
  const Shape& shape = transfer.shape;
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = transfer.src;
  copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = transfer.dst;
  copy.WidthInBytes = shape.bytes();
  copy.Height = 1;
  copy.Depth = 1;
  if (IsPitched(shape)) {
    copy.srcPitch = shape.src_stride;
    copy.dstPitch = shape.dst_stride;
    copy.WidthInBytes = shape.block;
    copy.Height = shape.count;
  }
  return copy;
}

CUDA_MEMSET_NODE_PARAMS FillParameters(const Filling& filling) {
  return {.dst = filling.dst,
          .value = filling.value,
          .elementSize = 1,
          .width = filling.size,
          .height = 1};
}

}  // namespace

bool CudaGraph::Admits(const Work& work, uint64_t piece_bytes, uint64_t max_pitch) {
  if (const auto* filling = std::get_if<Filling>(&work)) return filling->size <= piece_bytes;
  const auto* transfer = std::get_if<Transfer>(&work);
  if (transfer == nullptr) return true;
  const Shape& shape = transfer->shape;
  return shape.bytes() <= piece_bytes &&
         (!IsPitched(shape) || (shape.src_stride >= shape.block &&
                                std::max(shape.dst_stride, shape.src_stride) <= max_pitch));
}

Result<std::unique_ptr<CudaGraph>> CudaGraph::Build(const Context& context,
                                                    std::span<const Step> steps) {
  if (steps.size() > kMaxSteps) {
    return Fail(Code::kResourceExhausted, "a CUDA graph takes at most ", kMaxSteps, " steps");
  }
  std::unique_ptr<CudaGraph> graph(new CudaGraph(context));
  TRY(context.With([&] { return graph->Instantiate(steps); }));
  return graph;
}

CudaGraph::~CudaGraph() {
  if (executable_ != nullptr) CUDA_CALL_IN(context_, cuGraphExecDestroy, executable_).Ignore();
  if (graph_ != nullptr) CUDA_CALL_IN(context_, cuGraphDestroy, graph_).Ignore();
}

Status CudaGraph::Update(uint32_t step, const Work& work) {
  const Node& node = nodes_[step];
  if (node.kind != KindOf(work) || node.kind == Kind::kPitchedCopy) {
    return Fail(Code::kUnimplemented,
                "a CUDA graph can update neither a strided copy nor a node's kind");
  }
  return context_.With([&] { return Set(node.handle, work); });
}

CudaGraph::Kind CudaGraph::KindOf(const Work& work) {
  if (const auto* transfer = std::get_if<Transfer>(&work)) {
    return IsPitched(transfer->shape) ? Kind::kPitchedCopy : Kind::kCopy;
  }
  if (std::holds_alternative<Filling>(work)) return Kind::kFill;
  return std::holds_alternative<Launch>(work) ? Kind::kKernel : Kind::kEmpty;
}

Status CudaGraph::Instantiate(std::span<const Step> steps) {
  TRY(CUDA_CALL(driver_, cuGraphCreate, &graph_, 0));
  nodes_.reserve(steps.size());
  std::vector<CUgraphNode> after;
  for (const Step& step : steps) {
    after.clear();
    for (const uint32_t earlier : step.after) after.push_back(nodes_[earlier].handle);
    nodes_.push_back({TRY(Add(step.work, after)), KindOf(step.work)});
  }
  TRY(CUDA_CALL(driver_, cuGraphInstantiateWithFlags, &executable_, graph_, 0));
  return Upload();
}

Result<CUgraphNode> CudaGraph::Add(const Work& work, std::span<const CUgraphNode> after) {
  CUgraphNode node = nullptr;
  if (const auto* transfer = std::get_if<Transfer>(&work)) {
    const CUDA_MEMCPY3D copy = CopyParameters(*transfer);
    TRY(CUDA_CALL(driver_, cuGraphAddMemcpyNode, &node, graph_, after.data(), after.size(), &copy,
                  context_.handle()));
  } else if (const auto* filling = std::get_if<Filling>(&work)) {
    const CUDA_MEMSET_NODE_PARAMS fill = FillParameters(*filling);
    TRY(CUDA_CALL(driver_, cuGraphAddMemsetNode, &node, graph_, after.data(), after.size(), &fill,
                  context_.handle()));
  } else if (const auto* launch = std::get_if<Launch>(&work)) {
    TRY(CUDA_CALL(driver_, cuGraphAddKernelNode, &node, graph_, after.data(), after.size(),
                  KernelParameters(*launch).get()));
  } else {
    TRY(CUDA_CALL(driver_, cuGraphAddEmptyNode, &node, graph_, after.data(), after.size()));
  }
  return node;
}

// Otherwise the first launch would do it, on the ring thread.
Status CudaGraph::Upload() {
  CUstream stream = nullptr;
  TRY(CUDA_CALL(driver_, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  Status uploaded = CUDA_CALL(driver_, cuGraphUpload, executable_, stream);
  if (uploaded.ok()) uploaded = CUDA_CALL(driver_, cuStreamSynchronize, stream);
  CUDA_CALL(driver_, cuStreamDestroy, stream).Ignore();
  return uploaded;
}

// The driver refuses memory of another kind or device than before, and may refuse a fill's new
// size.
Status CudaGraph::Set(CUgraphNode node, const Work& work) {
  if (const auto* transfer = std::get_if<Transfer>(&work)) {
    const CUDA_MEMCPY3D copy = CopyParameters(*transfer);
    return CUDA_CALL(driver_, cuGraphExecMemcpyNodeSetParams, executable_, node, &copy,
                     context_.handle());
  }
  if (const auto* filling = std::get_if<Filling>(&work)) {
    const CUDA_MEMSET_NODE_PARAMS fill = FillParameters(*filling);
    return CUDA_CALL(driver_, cuGraphExecMemsetNodeSetParams, executable_, node, &fill,
                     context_.handle());
  }
  if (const auto* launch = std::get_if<Launch>(&work)) {
    return CUDA_CALL(driver_, cuGraphExecKernelNodeSetParams, executable_, node,
                     KernelParameters(*launch).get());
  }
  return {};
}

}  // namespace acceld::backend::cuda
