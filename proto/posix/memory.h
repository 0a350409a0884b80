// Shared memory: memfds and mappings of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "proto/base/sizes.h"
#include "proto/posix/fd.h"

namespace acceld::posix {

inline constexpr uint64_t kHugePageBytes = 2 * kMiB;

uint64_t PageBytes();

// A memfd of zeros whose size nobody can change, so that no holder can make another's access fault.
// Write seals can still be added.
Result<Fd> CreateSharedMemory(const char* label, uint64_t size);

// The same for rings, timelines and counters, which every holder must be able to write: it takes no
// further seal.
Result<Fd> CreateProtocolMemory(const char* label, uint64_t size);

// A shared mapping, unmapped when destroyed. It needs its descriptor no longer.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  // Maps the first `size` bytes, which are more than 0. A large mapping starts on a huge page.
  static Result<Mapping> Create(int fd, uint64_t size, bool writable);

  // The same for reading a file that is sealed against writing, which before Linux 6.7 cannot be
  // mapped as shared.
  static Result<Mapping> OfSealed(int fd, uint64_t size);

  // Enters a range's pages in the page tables at once, which beats a fault for each.
  void Populate(uint64_t offset, uint64_t size) const;

  std::byte* data() const { return data_; }
  uint64_t size() const { return size_; }

  template <typename Layout>
  Layout* As() const {
    return reinterpret_cast<Layout*>(data_);
  }

 private:
  std::byte* data_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace acceld::posix
