// A stream's unfinished commands and marks. One thread, the owner, adds them, and any threads work
// on the oldest. No call but Sleep ever waits.
//
// One thread at a time, whichever comes first, is the dispatcher. It follows the graph's edges with
// plain counters, runs quick nodes itself, and puts the others in hoppers, from which any threads
// take parts. Whoever finishes a node's last part hands it back to the dispatcher. A kernel that
// was taken to be quick may not be, so the role can be taken from a thread that is inside one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>

#include "backends/host/event_count.h"
#include "backends/host/frontier.h"
#include "backends/host/graph.h"
#include "backends/host/hopper.h"
#include "backends/host/lap.h"
#include "backends/host/tenure.h"

namespace acceld::backend::host {

class Backlog {
 public:
  // Kernels' grids are cut for so many threads.
  explicit Backlog(uint32_t threads) : threads_(threads) {}

  // These are for the owner. What they add starts with the next Dispatch.
  void Add(const Job& job);
  void Add(Launch launch);
  void Add(HostGraph& graph);
  void AddMark(uint64_t mark) {
    if (!empty()) return AppendMark(mark);
    reached_.store(mark, std::memory_order_release);
  }

  // These acquire the bytes that the finished work wrote. The first two are for the owner.
  int64_t length() const { return added_ - passed_.load(std::memory_order_acquire); }
  bool empty() const { return length() == 0; }
  uint64_t reached() const { return reached_.load(std::memory_order_acquire); }

  // Is the dispatcher for about `budget`, if one is needed. These two return the time spent, which
  // is 0 if there was nothing to do.
  Duration Dispatch(Reach reach, Duration budget);
  // Runs one part. Call Dispatch afterwards.
  Duration RunPart(Reach reach);

  // Whether Dispatch or RunPart has something to do.
  bool needs_dispatch(Reach reach) const { return IsDue(role_.load(), reach); }
  bool ready(Reach reach) const;

  // Whether the dispatcher has had to stop at a quick kernel.
  bool is_at_kernel() const { return role_.load() == (kDue | kAtKernel); }

  // How many parts of just this kind could be started now.
  uint64_t available(Reach kind) const { return hopper(kind).available(); }

  // How much work the oldest command is expected to put on offer, all told.
  Duration weight() const { return weight_.load(std::memory_order_relaxed); }

  // Whether a kernel could be started of which no block has been.
  bool has_unbegun_kernel() const;

  // Changes while kernels are being started.
  uint64_t pulse() const;

  // Relieves a dispatcher that is inside a kernel, and returns whether there was one. For one
  // thread at a time.
  bool Relieve();

  // Blocks until `mark` is reached or `deadline`, or until there is news since `seen`: copies to
  // make, or kernels that a thread which cannot run them has come upon.
  uint32_t news() const { return news_.epoch(); }
  void Sleep(uint64_t mark, uint32_t seen, Deadline deadline);

 private:
  // A mark, a graph, or else a node.
  struct Entry {
    uint64_t mark = 0;
    HostGraph* graph = nullptr;
    Node node;
    Node* root = &node;
    std::atomic<Entry*> next = nullptr;
  };

  // The bits of role_.
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kDue = 2;       // There is something for a dispatcher to look at.
  static constexpr uint32_t kAtKernel = 4;  // It must be one that can run a brief kernel.

  static bool IsDue(uint32_t role, Reach reach) {
    return role == kDue || (role == (kDue | kAtKernel) && reach != Reach::kCopies);
  }

  const Hopper& hopper(Reach kind) const { return hoppers_[static_cast<size_t>(kind)]; }

  Entry& NewEntry();
  void AppendMark(uint64_t mark);
  void Append();
  void Settle(Node& node, int64_t change);

  // For the dispatcher.
  bool RunQuickKernel(Node& node, Tenure& tenure);
  Duration EndLap();
  void Open(Node& node, uint64_t first);
  bool Replenish();
  void Begin(Entry& entry);
  void Pass(Entry& entry);
  void StandDown(uint32_t role);

  const uint32_t threads_;

  // The owner's. Finished entries are used again, but for the latest, whose `next` may yet be read.
  std::list<Entry> entries_{1};
  Entry* last_ = &entries_.front();
  int64_t added_ = 0;

  std::atomic<int64_t> passed_ = 0;
  std::atomic<uint64_t> reached_ = 0;
  alignas(64) std::atomic<uint32_t> role_ = 0;
  std::atomic<Node*> finished_ = nullptr;  // A stack of nodes that were in hoppers.
  alignas(64) std::atomic<Duration> weight_{};
  std::atomic<uint64_t> laps_ = 0;
  EventCount news_;

  std::array<Hopper, 3> hoppers_;

  // The dispatcher's.
  std::shared_ptr<Tenure> tenure_ = std::make_shared<Tenure>();
  Entry* current_ = last_;
  bool under_way_ = false;  // The current entry has not been passed.
  bool has_news_ = false;
  uint64_t open_nodes_ = 0;
  Duration opened_cost_{};  // By the current entry.
  Node* running_ = nullptr;
  uint64_t running_block_ = 0;
  Frontier frontier_;
  Lap lap_;
};

}  // namespace acceld::backend::host
