#include "clientlib/cli/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <random>

namespace acceld::cli {
namespace {

namespace fs = std::filesystem;

bool IsStandardOutput(const struct stat& file) {
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

// Where a link leads, even if nothing is there yet. The caller has ruled out a loop.
fs::path Followed(fs::path path) {
  while (true) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / next;
  }
}

}  // namespace

Destination::Destination(std::string path)
    : path_(std::move(path)),
      what_(Cat("cannot write ", path_ == "-" ? "standard output" : Quote(path_))) {}

Destination::~Destination() {
  if (draft_exists_) unlink(draft_.c_str());
}

Status Destination::Open() {
  struct stat old {};
  if (path_ != "-" && stat(path_.c_str(), &old) != 0) {
    return errno == ENOENT ? OpenDraft(nullptr) : posix::ErrnoStatus(what_);
  }
  standard_output_ = path_ == "-" || IsStandardOutput(old);
  // Also for a regular file, so that one that may not be written is not replaced.
  file_ = TRY(posix::Fd::From(
      standard_output_ ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC), what_));
  return !standard_output_ && S_ISREG(old.st_mode) ? OpenDraft(&old) : Status();
}

Status Destination::OpenDraft(const struct stat* replaced) {
  target_ = Followed(fs::path(".") / path_);
  const fs::path folder = target_.parent_path();
  draft_ = folder / Cat(".accelctl-", std::random_device()());
  const mode_t mode = replaced != nullptr ? 0600 : 0666;
  // A file without a name vanishes even if this process is killed. NFS has none.
  int fd = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (fd < 0 && errno == EOPNOTSUPP) {
    fd = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    draft_exists_ = fd >= 0;
  }
  file_ = TRY(posix::Fd::From(fd, what_));
  if (replaced == nullptr) return {};
  // Where the owner cannot be kept, the old group's rights must not pass to another group.
  const bool same_group =
      fchown(fd, replaced->st_uid, replaced->st_gid) == 0 || fchown(fd, -1, replaced->st_gid) == 0;
  fchmod(fd, replaced->st_mode & (same_group ? 0777 : 0707));  // Not every file system has modes.
  return {};
}

Status Destination::Write(std::span<const std::byte> data) const {
  while (!data.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(file_.get(), data.data(), data.size()));
    if (size < 0) return posix::ErrnoStatus(what_);
    data = data.subspan(size);
  }
  return {};
}

Status Destination::Commit() {
  if (target_.empty()) return {};
  // Otherwise the name could reach the disk before the data, and a power cut lose both versions.
  if (fdatasync(file_.get()) != 0) return posix::ErrnoStatus(what_);
  if (!draft_exists_ && linkat(AT_FDCWD, Cat("/proc/self/fd/", file_.get()).c_str(), AT_FDCWD,
                               draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return posix::ErrnoStatus(what_);
  }
  draft_exists_ = true;
  // A network file system reports a failed write only at close.
  if (close(file_.release()) != 0 || std::rename(draft_.c_str(), target_.c_str()) != 0) {
    return posix::ErrnoStatus(what_);
  }
  draft_exists_ = false;
  return {};
}

}  // namespace acceld::cli
