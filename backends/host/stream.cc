#include "backends/host/stream.h"

#include <cstring>

#include "backends/host/foreman.h"

namespace acceld::backend::host {
namespace {

// So short that choosing a kernel would cost more than it saves.
constexpr uint64_t kShortCopyBytes = 2 * kKiB;

class HostStream final : public Stream {
 public:
  explicit HostStream(Workforce& workforce) : foreman_(std::make_shared<Foreman>(workforce)) {}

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

  Status Run(Launch launch) override {
    foreman_->ExpectKernels();
    backlog_.Add(std::move(launch));
    return {};
  }

  Status Replay(Graph& graph) override {
    auto& own = static_cast<HostGraph&>(graph);
    if (own.has_kernels()) foreman_->ExpectKernels();
    backlog_.Add(own);
    return {};
  }

  Result<uint64_t> Mark() override {
    backlog_.AddMark(++marks_);
    return marks_;
  }

  Result<Progress> Poll() override {
    if (backlog_.empty()) return Progress{backlog_.reached(), false};
    const bool worked = foreman_->Copy();
    return Progress{backlog_.reached(), worked, foreman_->WantsLoan()};
  }

  void Await(uint64_t mark) override { foreman_->Await(mark); }

  void Lend() override { foreman_->RunBriefKernels(); }

 private:
  void Submit(const Job& job) {
    const bool idle = backlog_.empty();
    if (job.chunks() == 1 && idle) {
      job.Run(0);
    } else {
      backlog_.Add(job);
      if (idle) foreman_->Start();
    }
  }

  const std::shared_ptr<Foreman> foreman_;
  Backlog& backlog_ = foreman_->backlog();
  uint64_t marks_ = 0;
};

}  // namespace

std::unique_ptr<Stream> CreateStream(Workforce& workforce) {
  return std::make_unique<HostStream>(workforce);
}

}  // namespace acceld::backend::host
