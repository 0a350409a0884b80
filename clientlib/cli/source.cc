#include "clientlib/cli/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "clientlib/cli/destination.h"
#include "clientlib/cli/progress.h"
#include "proto/base/sizes.h"

namespace acceld::cli {
namespace {

// Files in /proc and /sys claim a size of nothing or of a page, whatever they hold.
constexpr off_t kSmallestTrustedSize = 128 * kKiB;
constexpr int kSpoolStepBytes = kMiB;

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
    TRY(source.Spool(most_bytes));
  }
  return source;
}

Status Source::Spool(uint64_t most_bytes) {
  posix::Fd spool = TRY(posix::Fd::From(memfd_create("accelctl", MFD_CLOEXEC), what_));
  fcntl(file_.get(), F_SETPIPE_SZ, kSpoolStepBytes);  // Fewer turns, if it is a pipe.
  std::vector<std::byte> step(kSpoolStepBytes);
  Progress progress(std::nullopt);
  uint64_t total = 0;
  while (const ssize_t size = TEMP_FAILURE_RETRY(read(file_.get(), step.data(), step.size()))) {
    if (size < 0) return posix::ErrnoStatus(what_);
    total += size;
    if (total > most_bytes) {
      return Fail(Code::kResourceExhausted, what_, ": it is longer than the ",
                  FormatSize(most_bytes), " that there is room for");
    }
    TRY(WriteAll(spool.get(), std::span(step).first(size), what_));
    progress.Advance(size);
  }
  file_ = std::move(spool);
  start_ = 0;
  return fstat(file_.get(), &status_) == 0 ? Status() : posix::ErrnoStatus(what_);
}

Status Source::Read(uint64_t offset, std::span<std::byte> data) const {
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
