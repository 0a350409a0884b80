#include "proto/shm/failure.h"

namespace acceld::shm {

Status Failure::ToStatus() const {
  const std::string who = pid == 0 ? "" : Cat(" (pid ", pid, ")");
  switch (cause) {
    case Cause::kSignallerDied:
      return Fail(code, "a client", who, " died while it could signal the timeline");
    case Cause::kWorkerDied:
      return Fail(code, "a worker", who,
                  " died; buffers are intact, and a new queue gets a new one");
    case Cause::kNoSignaller:
      return Fail(code, "no client, name or fresh token can signal the timeline any more");
    case Cause::kClientEnded:
      return Fail(code, "a client ended while its queue was blocked in a wait");
    case Cause::kCommandFailed:
      break;
  }
  return Fail(code, "a command that this depends on failed");
}

}  // namespace acceld::shm
