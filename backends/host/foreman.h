// Decides which threads work on a stream's backlog. The workforce may hold on to it after the
// stream has gone.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "backends/host/backlog.h"
#include "backends/host/workforce.h"

namespace acceld::backend::host {

class Foreman : public std::enable_shared_from_this<Foreman> {
 public:
  explicit Foreman(Workforce& workforce)
      : workforce_(workforce), backlog_(workforce.runners().size()) {}

  Backlog& backlog() { return backlog_; }

  // For the owner, before it adds a kernel.
  void ExpectKernels() { has_kernels_.store(true, std::memory_order_relaxed); }

  // These four are for the ring thread, and wait for no other. This gets help with a large copy.
  void Start();
  // Does a chunk, or a run of small jobs. Returns whether there was any.
  bool Copy();
  // Whether there are brief kernels to run. For the owner.
  bool WantsLoan();
  void RunBriefKernels();

  // Copies, and sees to it that kernels get threads, until `mark` is reached. It leaves kernels to
  // other threads while there are any, since somebody has to notice when all of those are stuck.
  void Await(uint64_t mark);

 private:
  // Whether a thread is one of the stream's own, which the crews make room for.
  enum class Caller : uint8_t { kStream, kWorkforce };

  // The backlog, as one crew sees it.
  class Shift final : public Crew::Task {
   public:
    Shift(Foreman& foreman, Reach reach) : foreman_(foreman), reach_(reach) {}
    bool ready() const override { return foreman_.backlog_.ready(reach_); }
    bool expects_more() const override;
    void TakeTurn() override;

   private:
    Foreman& foreman_;
    const Reach reach_;
  };

  bool Work(Caller caller, Reach reach);
  void Recruit(Caller caller, Reach reach);
  void Offer(Crew& crew, Shift& shift, uint64_t wanted);
  void CallRunners();
  bool Unstick();

  Workforce& workforce_;
  Backlog backlog_;
  Shift copying_{*this, Reach::kCopies};
  Shift running_{*this, Reach::kLongKernels};
  std::atomic<bool> has_kernels_ = false;
  std::atomic<uint32_t> runners_ = 0;  // The workforce's threads that are at its kernels.
};

}  // namespace acceld::backend::host
