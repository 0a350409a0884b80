// All the bytes of a stream, whose length nobody knows before its end, kept in private memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "proto/base/result.h"

namespace acceld::cli {

class Spool {
 public:
  // Reads `fd` to its end, which must come within `most_bytes`. A failure reads "`what`: cause".
  static Result<Spool> Fill(int fd, uint64_t most_bytes, std::string_view what);

  uint64_t size() const { return size_; }

  // The range lies within size().
  void Read(uint64_t offset, std::span<std::byte> data) const;

 private:
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };

  // The memory after the last byte. Empty if there is none to be had.
  std::span<std::byte> Room();

  std::vector<std::unique_ptr<std::byte, Free>> blocks_;
  uint64_t size_ = 0;
};

}  // namespace acceld::cli
