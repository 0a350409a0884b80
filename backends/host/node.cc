#include "backends/host/node.h"

#include <algorithm>

#include "backends/host/tenure.h"

namespace acceld::backend::host {
namespace {

// One core's speed, roughly.
constexpr uint64_t kBytesPerNanosecond = 10;

// Beyond this, the hand-offs to another thread and back are a small part of the whole.
constexpr Pace kLongPace = 100e3;

// A grid of up to this many quick blocks is over before a thread could come to help.
constexpr uint64_t kQuickBlocks = 16;

// So that threads end together, though they start apart and blocks differ.
constexpr uint64_t kPartsPerThread = 4;
constexpr uint64_t kUntimedPartsPerThread = 64;

// An hour, which keeps the sum of a graph's costs in range.
constexpr Pace kMostCost = 3600e9;

Duration CopyTime(uint64_t traffic) { return Duration(traffic / kBytesPerNanosecond); }

}  // namespace

void Node::Assign(const Job& job) {
  work_ = job;
  units_ = job.chunks();
  cost_ = CopyTime(job.traffic());
  quick_ = units_ <= 1 && cost_ <= kQuickTime;
}

void Node::Assign(Launch launch, Pace pace) {
  units_ = work_.emplace<Grid>(std::move(launch)).blocks();
  Expect(pace);
}

void Node::Assign(const Work& work) {
  if (const auto* launch = std::get_if<Launch>(&work)) return Assign(*launch, pace_);
  if (const auto* transfer = std::get_if<Transfer>(&work)) return Assign(Job::Copy(*transfer));
  const auto* filling = std::get_if<Filling>(&work);
  Assign(filling != nullptr ? Job::Fill(filling->dst, filling->size, filling->value) : Job());
}

void Node::Learn(Duration spent) {
  const Pace pace = static_cast<Pace>(spent.count()) / static_cast<Pace>(units_);
  // One slow run may only have lost its CPU, so it takes two to make a brief kernel a long one.
  Expect(pace_ != kUnknownPace && pace_ < kLongPace ? std::min(pace, kLongPace) : pace);
}

void Node::Expect(Pace pace) {
  pace_ = pace;
  const Pace total = (pace == kUnknownPace ? kLongPace : pace) * static_cast<Pace>(units_);
  cost_ = Duration(static_cast<Duration::rep>(std::min(total, kMostCost)));
  const auto blocks = static_cast<int64_t>(std::min(units_, kQuickBlocks));
  quick_ = cost_ <= blocks * kQuickTime && Tenure::Available();
}

Reach Node::Divide(uint64_t first, uint32_t threads) {
  const uint64_t left = units_ - first;
  if (grid() == nullptr) {
    cut_ = {first, 1, left};
    return Reach::kCopies;
  }
  const bool timed = pace_ != kUnknownPace;
  const uint64_t balanced = std::min<uint64_t>(kPartsPerThread * threads, cost_ / kQuickTime);
  const uint64_t parts =
      timed ? std::max<uint64_t>({1, balanced, static_cast<uint64_t>(cost_ / kWakeTime)})
            : kUntimedPartsPerThread * threads;
  const uint64_t length = DivideUp(units_, parts);
  cut_ = {first, length, DivideUp(left, length)};
  return pace_ > kLongPace ? Reach::kLongKernels : Reach::kBriefKernels;
}

Duration Node::RunPart(uint64_t part) const {
  const uint64_t first = cut_.first + part * cut_.length;
  if (grid() == nullptr) return CopyTime(job().Run(first));
  const Deadline start = Clock::now();
  grid()->Run(first, std::min(cut_.length, units_ - first));
  return Clock::now() - start;
}

}  // namespace acceld::backend::host
