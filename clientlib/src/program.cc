#include "clientlib/src/program.h"

#include <fcntl.h>
#include <unistd.h>

namespace acceld::client {

Result<Draft> Draft::Create(Client& client, ProgramKind kind, uint64_t size,
                            std::span<const char* const> devices) {
  return Draft(client, TRY(TRY(client.connection().Ask())->CreateProgram(kind, size, devices)));
}

Draft::~Draft() {
  if (client_) client_->Release(grant_.handle);
}

Result<std::unique_ptr<Hold>> Draft::Build(
    std::initializer_list<std::span<const std::byte>> parts) {
  // Not through a mapping, which another thread's fork would copy, and so prevent the seal.
  const int fd = grant_.fds.at(0).get();
  off_t offset = 0;
  for (std::span<const std::byte> part : parts) {
    while (!part.empty()) {
      const ssize_t done = pwrite(fd, part.data(), part.size(), offset);
      if (done < 0) return posix::ErrnoStatus("cannot write to the daemon's shared memory");
      offset += done;
      part = part.subspan(done);
    }
  }
  if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) != 0) {
    return posix::ErrnoStatus("cannot seal the daemon's shared memory");
  }
  // If building fails, the broker releases the handle.
  std::shared_ptr<Client> client = std::move(client_);
  TRY(TRY(client->connection().Ask())->BuildProgram(grant_.handle));
  return std::make_unique<Hold>(std::move(client), grant_.handle);
}

}  // namespace acceld::client
