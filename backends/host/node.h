// A step of a graph, or a stream's lone command: its work, what that is expected to cost, and its
// place among other steps. Work is made of units, which are a job's chunks or a grid's blocks.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <variant>

#include "backends/host/grid.h"
#include "backends/host/job.h"
#include "proto/base/clock.h"

namespace acceld::backend::host {

// Kinds of work, by which threads may run them. A thread that may run one may run those before it.
enum class Reach : uint8_t {
  kCopies,        // And fills.
  kBriefKernels,  // Those not known to keep a thread for long.
  kLongKernels,
};

// Offering other threads a unit that takes less than this would cost more than it could save.
inline constexpr Duration kQuickTime{300};

// Waking a thread pays if there is this much work for it.
inline constexpr Duration kWakeTime = std::chrono::microseconds(20);

// Only a backlog's dispatcher calls what is not const, once the node is in the backlog.
class Node {
 public:
  // How the units are shared out: `parts` runs of `length`, of which the last may be shorter.
  struct Cut {
    uint64_t first = 0;
    uint64_t length = 1;
    uint64_t parts = 0;
  };

  void Assign(const Job& job);
  void Assign(Launch launch, Pace pace);
  // A kernel keeps the pace that it had.
  void Assign(const Work& work);

  // Null unless it is a kernel.
  const Grid* grid() const { return std::get_if<Grid>(&work_); }
  const Job& job() const { return *std::get_if<Job>(&work_); }

  uint64_t units() const { return units_; }
  Pace pace() const { return pace_; }
  Duration cost() const { return cost_; }

  // Whether the thread that finds it ready had better run all of it at once.
  bool quick() const { return quick_; }

  // Takes note of how long all of a kernel's blocks took.
  void Learn(Duration spent);
  void Forget() { Expect(kUnknownPace); }

  // Cuts the units from `first` on into parts for so many threads. Returns who may run them.
  Reach Divide(uint64_t first, uint32_t threads);
  uint64_t parts() const { return cut_.parts; }

  // Returns how long it took. For a copy that is an estimate, which spares reading the clock.
  Duration RunPart(uint64_t part) const;

  std::span<Node* const> successors;
  Node* link = nullptr;       // Its only successor, if it is that one's only predecessor.
  uint32_t predecessors = 1;  // The start counts as one, for a node with no other.
  uint32_t awaited = 1;       // Of those, in this replay.

 private:
  void Expect(Pace pace);

  uint64_t units_ = 0;
  Duration cost_{};
  Pace pace_ = kUnknownPace;
  bool quick_ = true;
  std::variant<Job, Grid> work_;
  Cut cut_;

 public:
  // While its parts are on offer.
  std::atomic<int64_t> unfinished = 0;
  std::atomic<Duration::rep> spent = 0;
  Node* next_finished = nullptr;
};

}  // namespace acceld::backend::host
