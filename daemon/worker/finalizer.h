// Turns a graph's description into an executable: checks every node, loads its kernels where they
// will run, and has the devices build their graphs. It takes turns like a queue, and leaves the
// long steps to other threads.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "daemon/worker/executable.h"

namespace acceld::worker {

class Finalizer final : public Runnable {
 public:
  using Done = absl::AnyInvocable<void(Result<std::shared_ptr<Executable>>)>;

  // `done` is called once. `bindings` must last until then.
  Finalizer(Context& context, Bindings& bindings, Done done)
      : context_(context), bindings_(bindings), done_(std::move(done)) {}

  // `file` is the client's memfd, and `devices` are those that its nodes refer to.
  void Start(posix::Fd file, std::vector<DeviceIndex> devices);
  void Cancel(const Status& reason) { Finish(reason); }

  uint64_t TakeTurn() override;
  void PrepareToSleep() override {
    if (done_) context_.scheduler.Stall(*this);
  }

 private:
  using PartsPtr = std::unique_ptr<Executable::Parts>;

  // Each does one step, and returns false or nothing if something must come first.
  Result<bool> Step();
  Result<std::optional<graph::Site>> FindSite(uint32_t node);
  bool BuildSegment();

  void Partition();
  void Finish(Result<std::shared_ptr<Executable>> result);

  Context& context_;
  Bindings& bindings_;
  Done done_;

  PartsPtr parts_;          // While its nodes are being checked.
  uint32_t requested_ = 0;  // The nodes whose handles the broker has been asked for.
  std::map<DeviceIndex, Pending<backend::Device*>> devices_;
  absl::flat_hash_set<std::shared_ptr<Module>> modules_;

  std::shared_ptr<Executable> executable_;  // From then on.
  uint32_t built_ = 0;
};

}  // namespace acceld::worker
