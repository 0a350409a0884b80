// Why a queue fails.
#pragma once

#include <string>

#include "daemon/worker/give_up.h"
#include "proto/shm/failure.h"

namespace acceld::worker {

struct Fault {
  // `what` is the command or node that has failed.
  static Fault Of(std::string_view what, const Status& status) {
    const Status named = status.In(Cat(what, " failed"));
    GiveUpIfDriverLost(named);
    return {{shm::Cause::kCommandFailed, status.code()}, named.message()};
  }

  shm::Failure failure;   // What timelines get.
  std::string message{};  // For the queue's client, if there is more to say.
};

}  // namespace acceld::worker
