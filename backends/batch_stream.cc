#include "backends/batch_stream.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

namespace acceld::backend {
namespace {

// Work is counted in copies that join a batch. A driver call of its own counts as several.
constexpr uint64_t kCallCost = 8;
// One Mark or Poll issues about this much.
constexpr uint64_t kTurnCost = 2 * CopyBatch::kMaxCopies;
// The driver holds about this much at most, since a call blocks once its queue is full.
constexpr uint64_t kWindowCost = 2 * kTurnCost;
// A graph may be long, so the driver holds two at most: one that runs, and one that follows at
// once.
constexpr uint64_t kReplayCost = kTurnCost;
// Arguments take room of their own in the driver: HIP has 1 MiB for a stream's, and then blocks.
constexpr uint64_t kArgumentBytesPerCost = 128;

uint64_t CostOf(const Arguments& arguments) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < arguments.size(); ++i) bytes += arguments[i].size();
  return bytes / kArgumentBytesPerCost;
}

template <typename T>
T TakeFirst(std::deque<T>& queue) {
  T first = std::move(queue.front());
  queue.pop_front();
  return first;
}

class BatchStream final : public Stream {
 public:
  explicit BatchStream(std::unique_ptr<NativeStream> native) : native_(std::move(native)) {}

  ~BatchStream() override {
    while (!steps_.empty()) {
      const Result<Progress> progress = Poll();
      if (!progress.ok()) return;
      if (!progress->worked) Await(UINT64_MAX);
    }
  }

  Status Copy(const Transfer& transfer) override {
    steps_.push_back(CopyStep(transfer));
    return {};
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    steps_.push_back({Step::kFill, {dst, 0, Shape::Contiguous(size)}, value});
    return {};
  }

  Status Run(Launch launch) override {
    launches_.push_back(std::move(launch));
    Start(Step::kRun);
    return {};
  }

  Status Replay(Graph& graph) override {
    graphs_.push_back(&graph);
    Start(Step::kReplay);
    return {};
  }

  Result<uint64_t> Mark() override {
    steps_.push_back({Step::kMark, {}});
    if (MayIssue()) failure_ = TakeTurn();
    TRY(failure_);
    return ++marks_;
  }

  Result<Progress> Poll() override {
    if (failure_.ok()) failure_ = Retire();
    const bool worked = MayIssue();
    if (worked) failure_ = TakeTurn();
    TRY(failure_);
    return Progress{reached_, worked};
  }

  void Await(uint64_t mark) override {
    // Read in the reverse of Retire's order, so as never to wait for work that follows `mark`.
    const uint64_t oldest = native_reached_ + 1;
    if (reached_ < mark) native_->Await(oldest);
  }

 private:
  struct Step {
    enum Kind : uint8_t {
      kStrided,  // A copy for which no way has been chosen yet.
      kBlocks,   // A copy that goes block by block, in batches if the blocks are small.
      kAlone,    // One block of a batch that the driver refused.
      kFill,
      kRun,     // The first of launches_.
      kReplay,  // The first of graphs_.
      kMark,
    } kind;
    Transfer transfer;
    uint8_t value = 0;
  };

  // Totals since the stream began.
  struct Position {
    uint64_t cost = 0;
    uint64_t marks = 0;  // The caller's.
  };

  static Step CopyStep(const Transfer& transfer) {
    const Shape& shape = transfer.shape;
    if (shape.count == 1 || (shape.dst_stride == shape.block && shape.src_stride == shape.block)) {
      return {Step::kBlocks, {transfer.dst, transfer.src, Shape::Contiguous(shape.bytes())}};
    }
    return {Step::kStrided, transfer};
  }

  bool MayIssue() const {
    return failure_.ok() && !steps_.empty() && issued_.cost < retired_cost_ + kWindowCost;
  }

  // For work that gains nothing by waiting for more. It leaves the window open, so that a turn can
  // follow and place the native mark.
  void Start(Step::Kind kind) {
    steps_.push_back({kind, {}});
    if (failure_.ok() && steps_.size() == 1 && issued_.cost < retired_cost_ + kTurnCost) {
      failure_ = Issue();
    }
  }

  Status Retire() {
    for (const uint64_t reached = TRY(native_->Reached()); native_reached_ < reached;) {
      retired_cost_ = placed_.front().cost;
      reached_ = placed_.front().marks;
      ++native_reached_;
      placed_.pop_front();
    }
    return {};
  }

  // Ends with a native mark, which tells when the turn's work has left the driver's queue.
  Status TakeTurn() {
    const uint64_t limit = std::min(issued_.cost + kTurnCost, retired_cost_ + kWindowCost);
    while (issued_.cost < limit && !steps_.empty()) {
      if (!Gather()) TRY(batch_.size() > 0 ? Flush() : Issue());
    }
    if (batch_.size() > 0) TRY(Flush());
    return !placed_.empty() && placed_.back().cost == issued_.cost ? Status() : PlaceNativeMark();
  }

  Status PlaceNativeMark() {
    issued_.cost += kCallCost;
    placed_.push_back(issued_);
    return native_->Mark();
  }

  // Moves the next block into the batch, if it may join.
  bool Gather() {
    const auto& [dst, src, shape] = steps_.front().transfer;
    if (steps_.front().kind != Step::kBlocks || shape.block > CopyBatch::kMaxCopyBytes ||
        !batch_.Add(dst, src, shape.block)) {
      return false;
    }
    ++issued_.cost;
    DropBlock();
    return true;
  }

  void DropBlock() {
    Transfer& rest = steps_.front().transfer;
    rest.dst += rest.shape.dst_stride;
    rest.src += rest.shape.src_stride;
    if (--rest.shape.count == 0) steps_.pop_front();
  }

  Status Flush() {
    issued_.cost += kCallCost;
    if (batch_.size() == 1) {
      TRY(native_->Copy(batch_.dsts()[0], batch_.srcs()[0], batch_.sizes()[0]));
    } else if (!TRY(native_->CopyAll(batch_))) {
      for (size_t i = batch_.size(); i-- > 0;) {
        const Shape shape = Shape::Contiguous(batch_.sizes()[i]);
        steps_.push_front({Step::kAlone, {batch_.dsts()[i], batch_.srcs()[i], shape}});
      }
    }
    batch_.Clear();
    return {};
  }

  // Makes the next step's next driver call, or puts simpler steps in its place.
  Status Issue() {
    const auto [kind, transfer, value] = steps_.front();
    if (kind == Step::kBlocks || kind == Step::kAlone) {
      DropBlock();
      issued_.cost += kCallCost;
      return native_->Copy(transfer.dst, transfer.src, transfer.shape.block);
    }
    steps_.pop_front();
    if (kind == Step::kMark) {
      ++issued_.marks;
      return PlaceNativeMark();
    }
    issued_.cost += kind == Step::kReplay ? kReplayCost : kCallCost;
    if (kind == Step::kRun) {
      issued_.cost += CostOf(launches_.front().arguments);
      return native_->Run(TakeFirst(launches_));
    }
    if (kind == Step::kReplay) return native_->Replay(*TakeFirst(graphs_));
    if (kind == Step::kFill) return native_->Fill(transfer.dst, transfer.shape.block, value);
    if (!TRY(IssueStrided(transfer))) steps_.push_front({Step::kBlocks, transfer});
    return {};
  }

  // Returns false if there is no better way than block by block.
  Result<bool> IssueStrided(const Transfer& transfer) {
    const Shape& shape = transfer.shape;
    if (shape.src_stride >= shape.block) return native_->CopyPitched(transfer);
    if (shape.src_stride == 0) {
      // Drivers copy from host to host on the calling thread, which rules out doubling there.
      if (TRY(native_->IsHostMemory(transfer.dst))) return false;
      ReplaceByDoubling(transfer);
      return true;
    }
    const uint64_t phases = (shape.block - 1) / shape.src_stride + 1;
    if (shape.count / kCallCost < phases) return false;
    ReplaceByPhases(transfer, phases);
    return true;
  }

  // One block many times: it is copied once, and then the blocks in place are copied on.
  void ReplaceByDoubling(const Transfer& transfer) {
    const auto [count, block, stride, unused] = transfer.shape;
    auto last = steps_.insert(steps_.begin(),
                              CopyStep({transfer.dst, transfer.src, Shape::Contiguous(block)}));
    for (uint64_t done = 1; done < count; done *= 2) {
      const Shape shape{std::min(done, count - done), block, stride, stride};
      last = steps_.insert(last + 1, CopyStep({transfer.dst + done * stride, transfer.dst, shape}));
    }
  }

  // Source blocks that overlap their neighbours are apart from those `phases` further on.
  void ReplaceByPhases(const Transfer& transfer, uint64_t phases) {
    const auto [count, block, dst_stride, src_stride] = transfer.shape;
    for (uint64_t phase = 0; phase < phases; ++phase) {
      const Shape shape{(count - phase - 1) / phases + 1, block, dst_stride * phases,
                        src_stride * phases};
      steps_.push_front(
          CopyStep({transfer.dst + phase * dst_stride, transfer.src + phase * src_stride, shape}));
    }
  }

  std::unique_ptr<NativeStream> native_;
  std::deque<Step> steps_;
  std::deque<Launch> launches_;
  std::deque<Graph*> graphs_;
  CopyBatch batch_;  // Empty between turns.
  uint64_t marks_ = 0;
  Status failure_;

  Position issued_;
  std::deque<Position> placed_;  // Of the native marks after native_reached_.
  uint64_t retired_cost_ = 0;
  // Await reads these two.
  std::atomic<uint64_t> reached_ = 0;
  std::atomic<uint64_t> native_reached_ = 0;
};

}  // namespace

std::unique_ptr<Stream> MakeBatchStream(std::unique_ptr<NativeStream> native) {
  return std::make_unique<BatchStream>(std::move(native));
}

}  // namespace acceld::backend
