// The file that `get` or `trace` writes. A regular file appears whole or not at all; a pipe, a
// device or standard output is written as it is.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <span>
#include <string>

#include "proto/posix/fd.h"

namespace acceld::cli {

class Destination {
 public:
  // "-" is standard output.
  explicit Destination(std::string path);
  // Without Commit, a regular file stays as it was.
  ~Destination();

  Status Open();
  Status Write(std::span<const std::byte> data) const;
  Status Commit();

  bool is_standard_output() const { return standard_output_; }

 private:
  Status OpenDraft(const struct stat* replaced);

  const std::string path_;
  const std::string what_;
  posix::Fd file_;
  bool standard_output_ = false;
  // Of a regular file: where it belongs, and its name until then.
  std::filesystem::path target_;
  std::filesystem::path draft_;
  bool draft_exists_ = false;
};

}  // namespace acceld::cli
