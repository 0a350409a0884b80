#include "backends/host/stream.h"

#include <cstring>

namespace acceld::backend::host {
namespace {

// What it costs to take a job from the backlog, in bytes that could have been copied instead.
constexpr uint64_t kJobOverheadBytes = kKiB;

// So short that choosing a kernel would cost more than it saves.
constexpr uint64_t kShortCopyBytes = 2 * kKiB;

class HostStream final : public Stream {
 public:
  explicit HostStream(Crew& crew) : crew_(crew) {}

  ~HostStream() override {
    backlog_.AddMark(++marks_);
    Await(marks_);
  }

  Status Copy(const Transfer& transfer) override {
    const Shape& shape = transfer.shape;
    if (shape.count == 1 && shape.block <= kShortCopyBytes && backlog_.empty()) [[likely]] {
      std::memcpy(reinterpret_cast<void*>(transfer.dst),
                  reinterpret_cast<const void*>(transfer.src), shape.block);
    } else {
      Submit(Job::Copy(transfer));
    }
    return {};
  }

  Status Fill(Address dst, uint64_t size, uint8_t value) override {
    if (size <= kChunkBytes && backlog_.empty()) [[likely]] {
      std::memset(reinterpret_cast<void*>(dst), value, size);
    } else {
      Submit(Job::Fill(dst, size, value));
    }
    return {};
  }

  Result<uint64_t> Mark() override {
    backlog_.AddMark(++marks_);
    return marks_;
  }

  Result<Progress> Poll() override {
    const bool worked = !backlog_.empty() && Work();
    return Progress{backlog_.reached(), worked};
  }

  void Await(uint64_t mark) override {
    while (backlog_.reached() < mark) {
      if (!Work()) backlog_.Sleep(mark);
    }
  }

 private:
  void Submit(const Job& job) {
    if (job.chunks() == 1 && backlog_.empty()) {
      job.Run(0);
    } else {
      backlog_.Add(job);
      crew_.Offer(task_);
    }
  }

  // Runs one chunk, or a run of small jobs so that they do not pile up. Returns whether it could.
  bool Work() {
    uint64_t spent = 0;
    while (spent < kChunkBytes / 4) {
      const uint64_t traffic = backlog_.RunChunk();
      if (traffic == 0) break;
      spent += traffic + kJobOverheadBytes;
    }
    crew_.Offer(task_);
    return spent > 0;
  }

  Crew& crew_;
  const std::shared_ptr<Crew::Task> task_ = std::make_shared<Crew::Task>();
  Backlog& backlog_ = task_->backlog;
  uint64_t marks_ = 0;
};

}  // namespace

std::unique_ptr<Stream> CreateStream(Crew& crew) { return std::make_unique<HostStream>(crew); }

}  // namespace acceld::backend::host
