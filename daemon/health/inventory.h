// What each vendor's driver last said, asked through monitors under a deadline.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "acceld/v1/monitor.pb.h"
#include "daemon/common/children.h"
#include "daemon/common/link.h"
#include "daemon/common/settings.h"

namespace acceld::health {

struct Evidence {
  std::string vendor;
  Status status;  // Why there are no devices, if that is so.
  v1::Findings findings;
  Deadline taken{};

  // The node has no such driver or device, as opposed to one that misbehaves.
  bool absent() const {
    return status.code() == Code::kNotFound || status.code() == Code::kUnimplemented;
  }
};

class Inventory {
 public:
  Inventory(EventLoop& loop, Children& children, Program monitor, const Settings& settings);

  // Asks again each vendor whose evidence is stale. Calls `done` from the loop once all have
  // answered or timed out, unless the result has been destroyed by then.
  Undo Refresh(Task done);

  // In the order of the node's device table.
  const std::vector<Evidence>& evidence() const { return evidence_; }

 private:
  struct Survey {
    Undo kill;
    std::shared_ptr<Link> link;
    Undo timer;
    uint64_t serial = 0;
  };

  void TellIfSettled();
  Status Start(size_t vendor);
  void Finish(size_t vendor, uint64_t serial, Status status, v1::Findings findings = {});

  EventLoop& loop_;
  Children& children_;
  Program monitor_;
  const Settings& settings_;
  std::vector<Evidence> evidence_;
  std::vector<Survey> surveys_;
  std::map<uint64_t, Task> waiting_;
  uint64_t serial_ = 0;
};

}  // namespace acceld::health
