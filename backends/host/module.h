// The host's modules: shared objects with the ABI of <acceld/kernel.h>.
#pragma once

#include <acceld/kernel.h>

#include <atomic>
#include <memory>
#include <string>

#include "backends/backend.h"

namespace acceld::backend::host {

// The nanoseconds that one block of a kernel took when it was last timed.
using Pace = float;
inline constexpr Pace kUnknownPace = -1;

class HostKernel final : public Kernel {
 public:
  HostKernel(std::string name, const acceld_host_kernel& entry);

  const Signature& signature() const override { return signature_; }
  Status Check(const Geometry& geometry) const override;

  const std::string& name() const { return name_; }
  const acceld_host_kernel& entry() const { return entry_; }

  // Of its latest launch outside a graph.
  std::atomic<Pace>& pace() const { return pace_; }

 private:
  const std::string name_;
  const acceld_host_kernel& entry_;
  Signature signature_;
  mutable std::atomic<Pace> pace_ = kUnknownPace;
};

// Runs the module's initializers. Modules made from the same memfd share one loaded copy.
Result<std::unique_ptr<Module>> LoadModule(const Image& image);

}  // namespace acceld::backend::host
