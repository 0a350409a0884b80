#include "backends/host/backlog.h"

namespace acceld::backend::host {
namespace {

// What the dispatcher's own work is taken to cost.
constexpr Duration kEdgeTime{2};
constexpr Duration kHandlingTime{50};

constexpr int64_t kMostUnusedEntries = 64;

constexpr auto kRelaxed = std::memory_order_relaxed;

}  // namespace

void Backlog::Add(const Job& job) {
  NewEntry().node.Assign(job);
  Append();
}

void Backlog::Add(Launch launch) {
  const Pace pace = static_cast<const HostKernel*>(launch.kernel)->pace().load(kRelaxed);
  NewEntry().node.Assign(std::move(launch), pace);
  Append();
}

void Backlog::Add(HostGraph& graph) {
  NewEntry().graph = &graph;
  Append();
}

void Backlog::AppendMark(uint64_t mark) {
  NewEntry().mark = mark;
  Append();
}

Backlog::Entry& Backlog::NewEntry() {
  const int64_t unused = std::ssize(entries_) - length() - 1;
  if (unused == 0) return entries_.emplace_back();
  if (unused > kMostUnusedEntries) entries_.pop_front();
  entries_.splice(entries_.end(), entries_, entries_.begin());
  Entry& entry = entries_.back();
  entry.mark = 0;
  entry.graph = nullptr;
  entry.next.store(nullptr, kRelaxed);
  return entry;
}

void Backlog::Append() {
  Entry* entry = &entries_.back();
  std::exchange(last_, entry)->next.store(entry, std::memory_order_release);  // To Replenish.
  role_.fetch_or(kDue);
  ++added_;
}

[[gnu::flatten]] Duration Backlog::Dispatch(Reach reach, Duration budget) {
  uint32_t role = role_.load();
  do {
    if (!IsDue(role, reach)) return {};
  } while (!role_.compare_exchange_weak(role, kHeld));

  // It must outlive a call during which it is revoked.
  const std::shared_ptr<Tenure> tenure = reach == Reach::kCopies ? nullptr : tenure_;
  has_news_ = reach == Reach::kCopies;
  Duration spent = kEdgeTime;
  for (role = kDue; spent < budget; spent += kEdgeTime) {
    if (frontier_.empty()) {
      spent += EndLap() + kHandlingTime;
      if (Replenish()) continue;
      role = 0;
      break;
    }
    if (!frontier_.completes()) {
      frontier_.Follow();
      continue;
    }
    Node& node = frontier_.target();
    const bool kernel = node.grid() != nullptr;
    const bool quick = node.quick() && (!kernel || lap_.trusted());
    if (quick && kernel && reach == Reach::kCopies) {
      role = kDue | kAtKernel;
      break;
    }
    frontier_.Follow();
    if (!quick) {
      spent += EndLap() + kHandlingTime;
      Open(node, 0);
      continue;
    }
    Node* last = &node;
    if (kernel) {
      // Along a chain of them there is nothing to count, and the frontier can wait.
      for (;; last = last->link) {
        if (!RunQuickKernel(*last, *tenure)) return budget;
        if (lap_.full() && ((spent += EndLap()) >= budget || !lap_.trusted())) break;
        if (last->link == nullptr || !last->link->quick() || last->link->grid() == nullptr) break;
      }
    } else if (node.units() > 0) {
      node.job().Run(0);
      spent += node.cost() + kHandlingTime;
    }
    frontier_.Add(last->successors);
  }
  spent += EndLap();
  StandDown(role);
  return spent;
}

// Returns false if this thread is no longer the dispatcher.
bool Backlog::RunQuickKernel(Node& node, Tenure& tenure) {
  lap_.Add(node);
  running_ = &node;
  const Deadline start = lap_.start();
  const Grid& grid = *node.grid();
  for (uint64_t block = 0, blocks = node.units(); block < blocks; ++block) {
    running_block_ = block;
    if (!tenure.Outlasts([&] { grid.Run(block, 1); })) [[unlikely]] {
      node.spent.fetch_add((Clock::now() - start).count(), kRelaxed);
      Settle(node, -1);
      return false;
    }
  }
  return true;
}

Duration Backlog::EndLap() {
  if (lap_.empty()) return {};
  laps_.store(laps_.load(kRelaxed) + 1, kRelaxed);
  return lap_.End();
}

bool Backlog::Relieve() {
  if (!tenure_->Revoke()) return false;
  tenure_ = std::make_shared<Tenure>();
  lap_.Abandon();
  Open(*running_, running_block_ + 1);
  StandDown(kDue);
  return true;
}

// Offers the node's units from `first` on. The one before, if there is one, is still running.
void Backlog::Open(Node& node, uint64_t first) {
  const Reach kind = node.Divide(first, threads_);
  has_news_ |= kind == Reach::kCopies;
  ++open_nodes_;
  opened_cost_ += node.cost();
  if (opened_cost_ > weight()) weight_.store(opened_cost_, kRelaxed);
  const auto parts = static_cast<int64_t>(node.parts());
  Settle(node, parts + (first > 0 ? 1 : 0));
  if (parts > 0) hoppers_[static_cast<size_t>(kind)].Add(node);
}

// Changes the count of its unfinished parts. A thread that has been relieved may do so first.
void Backlog::Settle(Node& node, int64_t change) {
  // The last to finish acquires the others' bytes here, and passes them on.
  if (node.unfinished.fetch_add(change, std::memory_order_acq_rel) + change != 0) return;
  node.next_finished = finished_.load(kRelaxed);
  while (!finished_.compare_exchange_weak(node.next_finished, &node)) {
  }
  role_.fetch_or(kDue);
}

Duration Backlog::RunPart(Reach reach) {
  // The longest go first, so that the others fill in around them.
  for (auto kind = static_cast<size_t>(reach) + 1; kind-- > 0;) {
    const std::optional<Hopper::Part> part = hoppers_[kind].Claim();
    if (!part) continue;
    Node& node = *part->node;
    const Duration spent = node.RunPart(part->index);
    if (node.grid() != nullptr) {
      node.spent.fetch_add(spent.count(), kRelaxed);
      // The estimates were too low if the rest, at this rate, outweighs them.
      const Duration rest =
          spent * std::min<int64_t>(static_cast<int64_t>(hoppers_[kind].available()), 4 * threads_);
      if (rest > 2 * weight()) weight_.store(rest, kRelaxed);
    }
    Settle(node, -1);
    return spent + kHandlingTime;
  }
  return {};
}

// With no edge left to follow: takes back finished nodes, or else goes on to the next entry.
// Returns whether there was either.
bool Backlog::Replenish() {
  if (open_nodes_ > 0) {
    if (finished_.load() == nullptr) return false;
    for (Node* node = finished_.exchange(nullptr); node != nullptr; node = node->next_finished) {
      if (node->grid() != nullptr) node->Learn(Duration(node->spent.load(kRelaxed)));
      node->spent.store(0, kRelaxed);
      frontier_.Add(node->successors);
      --open_nodes_;
    }
    if (open_nodes_ > 0 || !frontier_.empty()) return true;
  }
  if (std::exchange(under_way_, false)) Pass(*current_);
  while (Entry* next = current_->next.load(std::memory_order_acquire)) {
    current_ = next;
    if (next->mark == 0) {
      Begin(*next);
      return true;
    }
    Pass(*next);
  }
  weight_.store({}, kRelaxed);
  return false;
}

void Backlog::Begin(Entry& entry) {
  under_way_ = true;
  opened_cost_ = {};
  lap_.Trust();
  HostGraph* graph = entry.graph;
  weight_.store(graph != nullptr ? graph->weight : Duration(), kRelaxed);
  for (Hopper& hopper : hoppers_) hopper.Reset(graph != nullptr ? graph->size() : 1);
  frontier_.Add(graph != nullptr ? graph->roots() : std::span(&entry.root, 1));
}

void Backlog::Pass(Entry& entry) {
  if (entry.mark != 0) {
    reached_.store(entry.mark, std::memory_order_release);
    has_news_ = true;
  } else if (entry.graph != nullptr) {
    entry.graph->weight = opened_cost_;
  } else if (const Grid* grid = entry.node.grid()) {
    grid->kernel().pace().store(entry.node.pace(), kRelaxed);
  }
  passed_.store(passed_.load(kRelaxed) + 1, std::memory_order_release);
}

// Leaves `role`, and kDue if another thread has set it meanwhile.
void Backlog::StandDown(uint32_t role) {
  const bool has_news = has_news_;
  if (role == 0) {
    role_.fetch_and(~kHeld);
  } else {
    role_.exchange(role);
  }
  if (has_news) news_.Notify();
}

bool Backlog::ready(Reach reach) const {
  for (size_t kind = 0; kind <= static_cast<size_t>(reach); ++kind) {
    if (hoppers_[kind].available() > 0) return true;
  }
  return needs_dispatch(reach);
}

bool Backlog::has_unbegun_kernel() const {
  return needs_dispatch(Reach::kBriefKernels) || hopper(Reach::kBriefKernels).has_unbegun() ||
         hopper(Reach::kLongKernels).has_unbegun();
}

uint64_t Backlog::pulse() const {
  return laps_.load(kRelaxed) + hopper(Reach::kBriefKernels).claimed() +
         hopper(Reach::kLongKernels).claimed();
}

void Backlog::Sleep(uint64_t mark, uint32_t seen, Deadline deadline) {
  news_.Await([&] { return reached() >= mark || news() != seen; }, deadline);
}

}  // namespace acceld::backend::host
