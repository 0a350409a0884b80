// The request that makes a buffer of memory which a client has already.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "daemon/broker/broker.h"
#include "daemon/broker/buffer.h"

namespace acceld::broker {
namespace {

// Returns whether it can be written. A worker must never fault on it, whatever its owner does.
Result<bool> CheckMemfd(int fd) {
  // Only after this call is the file known to be one whose others cannot block.
  const int seals = fcntl(fd, F_GET_SEALS);
  struct statfs system {};
  if (seals < 0 || fstatfs(fd, &system) != 0 || system.f_type != TMPFS_MAGIC) {
    return Fail(Code::kInvalidArgument, "the descriptor is not a memfd, or is one of hugetlbfs");
  }
  if ((seals & F_SEAL_SHRINK) == 0) {
    return Fail(Code::kFailedPrecondition,
                "the memfd could shrink: create it with MFD_ALLOW_SEALING, and add F_SEAL_SHRINK");
  }
  return (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) == 0 &&
         (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

// A worker would fill the holes, with memory that outlives the charge.
Status CheckCommitted(int memfd, uint64_t size) {
  struct stat file {};
  if (fstat(memfd, &file) != 0) return posix::ErrnoStatus("cannot examine the memfd");
  const uint64_t committed = static_cast<uint64_t>(file.st_blocks) * S_BLKSIZE;
  if (committed >= std::min<uint64_t>(size, file.st_size)) return {};
  return Fail(Code::kFailedPrecondition, "the memfd has holes, and only ", FormatSize(committed),
              " of memory: commit the range first, with fallocate");
}

Result<bool> CheckRegistration(const Client& client, const Device& device,
                               const v1::RegisterRequest& request, const SharedFd& file) {
  if (request.size() == 0) return Fail(Code::kInvalidArgument, "it is empty");
  if (request.has_native() == (file != nullptr) ||
      request.native().handle().size() > limits::kNativeHandleBytes) {
    return Fail(Code::kInvalidArgument, "give either a descriptor or a driver's handle");
  }
  if (file) return device.is_host() ? CheckMemfd(file->get()) : true;
  if (client.worker_key().sole_client == client.id()) return true;
  return Fail(Code::kFailedPrecondition,
              "freeing such memory early would fault the worker that uses it, so the client needs "
              "one of its own: connect with `kernels`, and no group");
}

}  // namespace

Status Broker::Register(Client& client, const v1::RegisterRequest& request, SharedFd file,
                        Responder& respond) {
  Device& device = *TRY(devices_.Find(request.device()));
  const std::string context =
      Cat("cannot register ", FormatSize(request.size()), " on ", device.id());
  const Result<bool> writable = CheckRegistration(client, device, request, file);
  TRY(writable.status().In(context));
  Result<Charge> memory = device.Reserve(request.size());
  TRY(memory.status().In(context));
  // After the capacity, so that nobody is told to commit what could not fit.
  if (file && device.is_host()) TRY(CheckCommitted(file->get(), request.size()).In(context));
  const auto buffer =
      std::make_shared<Buffer>(offload_,
                               Buffer::Parts{BufferId{++last_buffer_}, &client.tenant(), &device,
                                             request.size(), *std::move(memory)},
                               Buffer::Registration{std::move(file), request.native(), *writable});

  // The owner's worker tries it first, so that a mistake shows now and costs nobody else.
  const std::shared_ptr<Worker> worker = TRY(workers_.For(client.worker_key()));
  v1::ToWorker message;
  buffer->DescribeTo(*message.mutable_try_import());
  worker->Call(message, TRY(buffer->file()), worker->PatienceFor(request.size()),
               [client = client.shared_from_this(), buffer, context,
                respond = std::move(respond)](const Worker::Answer& answer) mutable {
                 if (!answer.status.ok()) return respond.Refuse(answer.status.In(context));
                 v1::Reply reply;
                 Result<Attachments> fds =
                     client->Add(Hold(buffer, {.write = true}), *reply.mutable_object(),
                                 Undo([buffer] { buffer->End(); }));
                 fds.ok() ? respond.Send(reply, *std::move(fds)) : respond.Refuse(fds.status());
               });
  return {};
}

}  // namespace acceld::broker
