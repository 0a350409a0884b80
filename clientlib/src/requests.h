// control.proto's requests as calls. Each blocks for its reply, and is safe across threads.
#pragma once

#include <acceld/acceld.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/native.h"
#include "clientlib/src/channel.h"
#include "proto/base/geometry.h"
#include "proto/base/ids.h"

namespace acceld::client {

// An object that the daemon has just given this client.
struct Grant {
  Handle handle;
  bool is_timeline;
  bool writable;
  std::string device;
  uint64_t size;
  BufferId buffer_id;
  uint64_t worker;
  bool withheld;
  bool registered;
  std::vector<posix::Fd> fds;
};

// Which worker serves the client.
struct Isolation {
  bool kernels;
  const char* group;  // Or null.
  Duration kernel_timeout;
};

enum class ProgramKind { kModule, kExecutable };

struct FoundKernel {
  uint32_t index;
  Signature signature;
};

struct Backing {
  std::string vendor;
  std::string device_uuid;
  bool writable;
  posix::Fd fd;
};

struct Fence {
  Handle queue;
  uint64_t sequence;
};

// Which kinds an open accepts.
enum class Wanted { kEither, kBuffer, kTimeline };

class Requests {
 public:
  Requests(posix::Fd socket, std::function<void()> on_end)
      : channel_(std::move(socket), std::move(on_end)) {}

  // Returns the notice socket.
  Result<posix::Fd> Hello(const std::string& program, const Isolation& isolation,
                          Deadline deadline);
  Status Goodbye(std::span<const Handle> keep);

  Status ListDevices(const std::function<void(const acceld_device_info&)>& visit);
  Status ListNames(const std::function<void(const acceld_name_info&)>& visit);

  Result<Grant> Allocate(const char* device, uint64_t size);
  Result<Grant> Register(const char* device, uint64_t size, const backend::SharedRange& range);
  Result<Grant> CreateTimeline(uint64_t initial_value);
  Result<Grant> CreateQueue(const char* device);
  Result<Grant> Open(const char* token, Wanted wanted);
  Result<Grant> OpenName(const char* name, Duration timeout, Wanted wanted);

  Result<Grant> CreateProgram(ProgramKind kind, uint64_t size,
                              std::span<const char* const> devices);
  Status BuildProgram(Handle handle);
  Result<FoundKernel> FindKernel(Handle module, const char* name);

  // `flags` are those of the C interface.
  Status Export(Handle handle, uint32_t flags, acceld_token& token);
  Status Publish(Handle handle, const char* name, uint32_t flags);
  Status RemoveName(const char* name);

  Result<Backing> Map(Handle handle);
  // The courier serves every client, so on its thread this does not wait for the reply.
  Status Release(Handle handle, std::span<const Fence> fences, std::span<const Fence> signals);
  Status StopSignalling(Handle timeline, std::span<const Fence> signals);

 private:
  struct Reply;
  template <typename Message>
  Result<Reply> Call(int field, Message& message, int expected, Deadline deadline = kNever,
                     std::span<const int> fds = {});
  template <typename Message>
  Result<Grant> CallForGrant(int field, Message& message, std::span<const int> fds = {});

  Channel channel_;
};

}  // namespace acceld::client
