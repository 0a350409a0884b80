#include "clientlib/src/graph/shifts.h"

#include <algorithm>

namespace acceld::client {
namespace {

Status Overflow() {
  return Fail(Code::kOutOfRange, "the launch would take a timeline's values past ", UINT64_MAX);
}

}  // namespace

uint64_t Shifts::Track::LastTicket() const {
  return ticket + std::min((UINT64_MAX - use.width() - value) / use.step, UINT64_MAX - ticket);
}

Result<Shifts> Shifts::Create(const std::unordered_map<Handle, TimelineUse>& timelines) {
  Shifts shifts;
  for (auto [handle, use] : timelines) {
    // Nodes may have been added since it was set.
    if (use.step != 0) TRY(use.CheckStep(use.step));
    use.step = use.Step();
    shifts.tracks_.emplace(handle, Track{use, 0, use.lowest});
  }
  return shifts;
}

std::vector<shm::GraphTimeline> Shifts::Describe() const {
  std::vector<shm::GraphTimeline> timelines;
  timelines.reserve(tracks_.size());
  for (const auto& [handle, track] : tracks_) timelines.push_back({handle, 0, track.use.step});
  return timelines;
}

void Shifts::AddTo(Footprint& footprint) const {
  for (const auto& [handle, track] : tracks_) {
    footprint.Count(Footprint::kUsed, Raw(handle), 1);
    if (track.use.lowest_signal) footprint.Count(Footprint::kSignalled, Raw(handle), 1);
  }
}

Status Shifts::Encode(uint64_t ticket, Scope scope, std::span<const BoundValue> bound,
                      std::vector<shm::WireCommand>& wire) {
  ++encodings_;
  for (const auto [timeline, value] : bound) {
    TRY(scope.CheckOwner(timeline->connection(), "timeline"));
    const auto found = tracks_.find(timeline->handle());
    if (found == tracks_.end()) {
      return Fail(Code::kInvalidArgument, "the launch binds a timeline that no node uses");
    }
    TRY(Bind(ticket, found->second, value));
    // Modulo 2^64, since a first launch may go below the graph's own values.
    wire.push_back({shm::Op::kShift,
                    {.target = timeline->handle(), .operand = value - found->second.use.lowest}});
  }
  return ticket <= safe_ticket_ ? Status() : CheckUnbound(ticket);
}

Status Shifts::Bind(uint64_t ticket, Track& track, uint64_t value) {
  if (track.bound_in == encodings_) {
    return Fail(Code::kInvalidArgument, "the launch binds a timeline twice");
  }
  if (value > UINT64_MAX - track.use.width()) return Overflow();
  if (ticket > 0) {
    const uint64_t used = track.LowestAt(ticket - 1) + track.use.width();
    if (value < used || (value == used && !track.use.carries())) {
      return Fail(Code::kInvalidArgument, "cannot bind a timeline to ", value,
                  ": the previous launch has its values up to ", used);
    }
  }
  track.bound_in = encodings_;
  return {};
}

Status Shifts::CheckUnbound(uint64_t ticket) {
  uint64_t safe = UINT64_MAX;
  for (const auto& [handle, track] : tracks_) {
    if (track.bound_in != encodings_ && track.LastTicket() < ticket) return Overflow();
    safe = std::min(safe, track.LastTicket());
  }
  safe_ticket_ = safe;
  return {};
}

void Shifts::Commit(uint64_t ticket, std::span<const BoundValue> bound) {
  for (const auto [timeline, value] : bound) {
    Track& track = tracks_.at(timeline->handle());
    track.ticket = ticket;
    track.value = value;
    safe_ticket_ = std::min(safe_ticket_, track.LastTicket());
  }
}

void Shifts::FailSignals(shm::Failure failure) const {
  for (const auto& [handle, track] : tracks_) {
    if (track.use.lowest_signal) track.use.timeline->shared().FailShortOf(UINT64_MAX, failure);
  }
}

}  // namespace acceld::client
