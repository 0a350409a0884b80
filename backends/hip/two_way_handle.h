// A descriptor as hipMemImportFromShareableHandle takes it before ROCm 7.1.
//
// Those releases read an int at the address that they are given, and later ones take its low 32
// bits as the descriptor. The change was carried back into 7.0.2.2, which reports the same version
// as its predecessors, and a wrong guess is a crash. So this is an address that means the same
// either way.
#pragma once

#include <cstddef>
#include <memory>

#include "proto/base/result.h"

namespace acceld::backend::hip {

class TwoWayHandle {
 public:
  // Does not take the descriptor.
  static Result<TwoWayHandle> Of(int fd);

  void* get() const { return address_; }

 private:
  struct Unmap {
    void operator()(std::byte* area) const;
  };

  std::unique_ptr<std::byte, Unmap> area_;
  std::byte* address_ = nullptr;
};

}  // namespace acceld::backend::hip
