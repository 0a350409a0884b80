// Steps as one of CUDA's executable graphs.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "backends/cuda/context.h"

namespace acceld::backend::cuda {

class CudaGraph final : public Graph {
 public:
  // A launch takes time and room in the driver's queue for each step, and blocks when there is
  // none.
  static constexpr uint32_t kMaxSteps = 1024;

  // Whether one node can do the work, and takes no longer than a copy of `piece_bytes`.
  static bool Admits(const Work& work, uint64_t piece_bytes, uint64_t max_pitch);

  // The result is on the GPU, ready for its first launch. The context must outlive it.
  static Result<std::unique_ptr<CudaGraph>> Build(const Context& context,
                                                  std::span<const Step> steps);
  CudaGraph(const CudaGraph&) = delete;
  ~CudaGraph() override;

  Status Update(uint32_t step, const Work& work) override;

  CUgraphExec executable() const { return executable_; }

 private:
  enum class Kind : uint8_t { kEmpty, kCopy, kPitchedCopy, kFill, kKernel };

  struct Node {
    CUgraphNode handle;
    Kind kind;
  };

  explicit CudaGraph(const Context& context) : context_(context), driver_(context.driver()) {}

  static Kind KindOf(const Work& work);

  // These need the context current.
  Status Instantiate(std::span<const Step> steps);
  Result<CUgraphNode> Add(const Work& work, std::span<const CUgraphNode> after);
  Status Upload();
  Status Set(CUgraphNode node, const Work& work);

  const Context& context_;
  const Driver& driver_;
  CUgraph graph_ = nullptr;  // Updates name a step by its node in here.
  CUgraphExec executable_ = nullptr;
  std::vector<Node> nodes_;  // By step.
};

}  // namespace acceld::backend::cuda
