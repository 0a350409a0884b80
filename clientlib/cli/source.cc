#include "clientlib/cli/source.h"

#include <fcntl.h>
#include <unistd.h>

#include "proto/base/sizes.h"

namespace acceld::cli {
namespace {

// Files in /proc and /sys claim a size of nothing or of a page, whatever they hold.
constexpr off_t kSmallestTrustedSize = 128 * kKiB;

}  // namespace

Result<Source> Source::Open(const std::string& path, uint64_t most_bytes) {
  Source source;
  source.what_ = Cat("cannot read ", path == "-" ? "standard input" : Quote(path));
  source.file_ = TRY(posix::Fd::From(
      path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC), source.what_));
  if (fstat(source.file_.get(), &source.status_) != 0) return posix::ErrnoStatus(source.what_);
  // Standard input may be a file of which a part has been read.
  source.start_ = lseek(source.file_.get(), 0, SEEK_CUR);
  if (!S_ISREG(source.status_.st_mode) ||
      source.status_.st_size - source.start_ < kSmallestTrustedSize) {
    source.spool_ = TRY(Spool::Fill(source.file_.get(), most_bytes, source.what_));
  }
  return source;
}

Status Source::Read(uint64_t offset, std::span<std::byte> data) const {
  if (spool_) {
    spool_->Read(offset, data);
    return {};
  }
  for (off_t at = start_ + static_cast<off_t>(offset); !data.empty();) {
    const ssize_t size = TEMP_FAILURE_RETRY(pread(file_.get(), data.data(), data.size(), at));
    if (size < 0) return posix::ErrnoStatus(what_);
    if (size == 0) return Changed();
    data = data.subspan(size);
    at += size;
  }
  return {};
}

Status Source::CheckUnchanged() const {
  if (spool_) return {};
  struct stat now {};
  if (fstat(file_.get(), &now) != 0) return posix::ErrnoStatus(what_);
  const bool same = now.st_size == status_.st_size &&
                    now.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
                    now.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
  return same ? Status() : Changed();
}

Status Source::Changed() const {
  return Fail(Code::kAborted, what_, ": it changed while it was being read");
}

}  // namespace acceld::cli
