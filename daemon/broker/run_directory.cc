#include "daemon/broker/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "proto/posix/directory.h"
#include "proto/posix/socket.h"

namespace acceld::broker {

Result<RunDirectory> RunDirectory::Claim(const std::string& dir, bool with_grpc) {
  std::error_code error;
  std::filesystem::create_directories(posix::PublicDir(dir), error);
  if (error) {
    return posix::ErrnoStatus(Cat("cannot create ", Quote(posix::PublicDir(dir)),
                                  " (choose another directory with --dir)"),
                              error.value());
  }

  RunDirectory claimed;
  claimed.dir_ = dir;
  const std::string lock = dir + "/lock";
  const std::string what = Cat("cannot lock ", Quote(lock));
  claimed.lock_ = TRY(
      posix::Fd::From(open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600), what));
  if (flock(claimed.lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return posix::ErrnoStatus(what);
    return Fail(Code::kAlreadyExists, "another acceld is already serving ", Quote(dir));
  }

  claimed.RemoveSockets();
  // Whoever can reach the public folder is served, as the tenant of their uid.
  claimed.client_ = TRY(posix::Listen(posix::ClientSocket(dir), 0666));
  if (with_grpc) {
    claimed.grpc_ = TRY(posix::Listen(posix::GrpcSocket(dir), 0666));
    claimed.admin_ = TRY(posix::Listen(posix::AdminSocket(dir), 0600));
  }
  return claimed;
}

void RunDirectory::RemoveSockets() const {
  for (const std::string& path :
       {posix::ClientSocket(dir_), posix::GrpcSocket(dir_), posix::AdminSocket(dir_)}) {
    std::error_code ignored;
    if (std::filesystem::is_socket(path, ignored)) unlink(path.c_str());
  }
}

}  // namespace acceld::broker
