// The values that an executable's timelines take in each launch. The worker steps them by itself;
// the client follows by arithmetic, so a launch costs nothing for a timeline that it does not bind.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "clientlib/src/graph/graph.h"

namespace acceld::client {

struct BoundValue {
  const Timeline* timeline;
  uint64_t value;
};

// For one thread at a time. `ticket` is always that of the launch after the last one committed.
class Shifts {
 public:
  static Result<Shifts> Create(const std::unordered_map<Handle, TimelineUse>& timelines);

  std::vector<shm::GraphTimeline> Describe() const;
  void AddTo(Footprint& footprint) const;

  // Checks a launch's values, and appends a follower for each that it binds.
  Status Encode(uint64_t ticket, Scope scope, std::span<const BoundValue> bound,
                std::vector<shm::WireCommand>& wire);

  // After Encode: the launch has been submitted.
  void Commit(uint64_t ticket, std::span<const BoundValue> bound);
  // No more launches will be.
  void FailSignals(shm::Failure failure) const;

 private:
  struct Track {
    uint64_t LowestAt(uint64_t at) const { return value + (at - ticket) * use.step; }
    // The last whose values fit in 64 bits.
    uint64_t LastTicket() const;

    TimelineUse use;
    // The launch that it steps on from, and its lowest value there.
    uint64_t ticket;
    uint64_t value;
    uint64_t bound_in = 0;  // The last Encode that bound it.
  };

  Status Bind(uint64_t ticket, Track& track, uint64_t value);
  Status CheckUnbound(uint64_t ticket);

  std::unordered_map<Handle, Track> tracks_;
  uint64_t encodings_ = 0;
  uint64_t safe_ticket_ = 0;  // No timeline overflows up to here.
};

}  // namespace acceld::client
