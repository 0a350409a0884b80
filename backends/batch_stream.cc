#include "backends/batch_stream.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace acceld::backend {
namespace {

// One Mark or Poll issues about this much, counted in copies that join a batch. A driver call of
// its own counts as several.
constexpr int64_t kTurnBudget = 2 * CopyBatch::kMaxCopies;
constexpr int64_t kCallCost = 8;

class BatchStream final : public Stream {
 public:
  explicit BatchStream(std::unique_ptr<NativeStream> native) : native_(std::move(native)) {}

  ~BatchStream() override {
    while (!steps_.empty() && failure_.ok()) failure_ = TakeTurn();
  }

  Status Copy(const Transfer& transfer) override {
    steps_.push_back({Step::kCopy, transfer});
    return {};
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    steps_.push_back({Step::kFill, {dst, 0, Shape::Contiguous(size)}, value});
    return {};
  }

  Result<uint64_t> Mark() override {
    steps_.push_back({Step::kMark, {}});
    if (failure_.ok()) failure_ = TakeTurn();
    TRY(failure_);
    return ++marks_;
  }

  Result<Progress> Poll() override {
    const bool worked = !steps_.empty();
    if (worked && failure_.ok()) failure_ = TakeTurn();
    TRY(failure_);
    return Progress{TRY(native_->Reached()), worked};
  }

  void Await(uint64_t mark) override { native_->Await(mark); }

 private:
  struct Step {
    enum Kind : uint8_t { kCopy, kCopyByBlocks, kFill, kMark } kind;
    Transfer transfer;
    uint8_t value = 0;
  };

  Status TakeTurn() {
    for (budget_ = kTurnBudget; budget_ > 0 && !steps_.empty();) {
      const Step step = steps_.front();
      steps_.pop_front();
      TRY(Issue(step));
    }
    return Flush();
  }

  // Does a step, or puts simpler steps in its place.
  Status Issue(const Step& step) {
    if (step.kind == Step::kCopy) return IssueCopy(step.transfer);
    if (step.kind == Step::kCopyByBlocks) return IssueBlocks(step.transfer);
    TRY(BeginCall());
    if (step.kind == Step::kMark) return native_->Mark();
    return native_->Fill(step.transfer.dst, step.transfer.shape.block, step.value);
  }

  Status IssueCopy(const Transfer& transfer) {
    const Shape& shape = transfer.shape;
    if (shape.count == 1 || (shape.dst_stride == shape.block && shape.src_stride == shape.block)) {
      return IssueContiguous(transfer.dst, transfer.src, shape.bytes());
    }
    if (shape.src_stride == 0) {
      // Drivers copy from host to host on the calling thread, which rules out doubling there.
      if (TRY(native_->IsHostMemory(transfer.dst))) return IssueBlocks(transfer);
      ReplaceByDoubling(transfer);
      return {};
    }
    if (shape.src_stride < shape.block) {
      const uint64_t phases = (shape.block - 1) / shape.src_stride + 1;
      if (shape.count / kCallCost < phases) return IssueBlocks(transfer);
      ReplaceByPhases(transfer, phases);
      return {};
    }
    TRY(BeginCall());
    return TRY(native_->CopyPitched(transfer)) ? Status() : IssueBlocks(transfer);
  }

  // One block many times: it is copied once, and then the blocks in place are copied on.
  void ReplaceByDoubling(const Transfer& transfer) {
    const auto [count, block, stride, unused] = transfer.shape;
    auto last = steps_.insert(
        steps_.begin(), {Step::kCopy, {transfer.dst, transfer.src, Shape::Contiguous(block)}});
    for (uint64_t done = 1; done < count; done *= 2) {
      const Shape shape{std::min(done, count - done), block, stride, stride};
      last = steps_.insert(last + 1,
                           {Step::kCopy, {transfer.dst + done * stride, transfer.dst, shape}});
    }
  }

  // Source blocks that overlap their neighbours are apart from those `phases` further on.
  void ReplaceByPhases(const Transfer& transfer, uint64_t phases) {
    const auto [count, block, dst_stride, src_stride] = transfer.shape;
    for (uint64_t phase = 0; phase < phases; ++phase) {
      const Shape shape{(count - phase - 1) / phases + 1, block, dst_stride * phases,
                        src_stride * phases};
      steps_.push_front(
          {Step::kCopy,
           {transfer.dst + phase * dst_stride, transfer.src + phase * src_stride, shape}});
    }
  }

  Status IssueBlocks(Transfer rest) {
    for (; rest.shape.count > 0 && budget_ > 0; --rest.shape.count) {
      TRY(IssueContiguous(rest.dst, rest.src, rest.shape.block));
      rest.dst += rest.shape.dst_stride;
      rest.src += rest.shape.src_stride;
    }
    if (rest.shape.count > 0) steps_.push_front({Step::kCopyByBlocks, rest});
    return {};
  }

  Status IssueContiguous(Address dst, Address src, uint64_t size) {
    if (size > CopyBatch::kMaxCopyBytes) {
      TRY(BeginCall());
      return native_->Copy(dst, src, size);
    }
    --budget_;
    while (!batch_.Add(dst, src, size)) TRY(Flush());
    return {};
  }

  // Comes before a driver call that must follow the batched copies.
  Status BeginCall() {
    budget_ -= kCallCost;
    return Flush();
  }

  Status Flush() {
    if (batch_.size() == 0) return {};
    budget_ -= kCallCost;
    Status status = batch_.size() == 1
                        ? native_->Copy(batch_.dsts()[0], batch_.srcs()[0], batch_.sizes()[0])
                        : native_->CopyAll(batch_);
    batch_.Clear();
    return status;
  }

  std::unique_ptr<NativeStream> native_;
  std::deque<Step> steps_;
  CopyBatch batch_;  // Empty between turns.
  int64_t budget_ = 0;
  uint64_t marks_ = 0;
  Status failure_;
};

}  // namespace

std::unique_ptr<Stream> MakeBatchStream(std::unique_ptr<NativeStream> native) {
  return std::make_unique<BatchStream>(std::move(native));
}

}  // namespace acceld::backend
