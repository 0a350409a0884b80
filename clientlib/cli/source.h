// The file that `put` loads: bytes of a known size, which many threads can read at once.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <span>
#include <string>

#include "clientlib/cli/spool.h"
#include "proto/posix/fd.h"

namespace acceld::cli {

class Source {
 public:
  // "-" is standard input. What has no size that can be trusted, like a pipe, is first read into
  // memory to its end, which must come within `most_bytes`.
  static Result<Source> Open(const std::string& path, uint64_t most_bytes);

  uint64_t size() const { return spool_ ? spool_->size() : status_.st_size - start_; }

  // Fills `data`, or fails.
  Status Read(uint64_t offset, std::span<std::byte> data) const;

  // Fails if the file has been written to since it was opened.
  Status CheckUnchanged() const;

 private:
  Status Changed() const;

  std::string what_;
  posix::Fd file_;
  struct stat status_ {};
  off_t start_ = 0;
  std::optional<Spool> spool_;
};

}  // namespace acceld::cli
