// What an executable's nodes name, which its launches need although the ring does not show it.
// Launches share the present state. What an update drops is noted only with each queue's latest
// launch, which outlasts the others there, so an update costs the same however large the graph is.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "proto/base/ids.h"

namespace acceld::client {

// For one thread at a time, but for its versions, which any may read meanwhile.
class Footprint : public std::enable_shared_from_this<Footprint> {
 public:
  // The first two are of handles, and the last of buffers' ids.
  enum Need : uint8_t { kUsed, kSignalled, kWritten, kNeeds };

  // The footprint as some launches in one queue have it. Has and CollectWritten may leave out what
  // a later launch in that queue has too.
  class Version {
   public:
    explicit Version(std::shared_ptr<const Footprint> whole)
        : whole_(std::move(whole)), number_(whole_->changes_) {}

    bool Has(Need need, uint64_t id) const;
    void CollectWritten(std::unordered_set<BufferId>& buffers) const;

   private:
    friend Footprint;

    std::shared_ptr<const Footprint> whole_;
    uint64_t number_;
    std::array<std::unordered_set<uint64_t>, kNeeds> dropped_;
  };

  // It has a need for as long as the sum of these is not 0.
  void Count(Need need, uint64_t id, int64_t by);

  // The version for a launch in that queue, and then that the launch has been submitted with it.
  std::shared_ptr<Version> VersionFor(Handle queue);
  void NoteLaunch(Handle queue, const std::shared_ptr<Version>& version);

 private:
  struct Entry {
    int64_t count = 0;
    uint64_t since = 0;  // The first version that has it.
  };

  mutable std::mutex mutex_;  // For present_, and each version's dropped_.
  std::array<std::unordered_map<uint64_t, Entry>, kNeeds> present_;
  uint64_t changes_ = 0;
  std::unordered_map<Handle, std::weak_ptr<Version>> latest_;  // By queue.
};

}  // namespace acceld::client
