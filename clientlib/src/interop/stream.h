// One of the application's own streams, with its waits and signals on timelines.
//
// A wait is a hold in the stream, which the courier releases, and a signal is a mark, which it
// polls for. So the device never sees shared memory, and a failure can always let the stream go.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "backends/native.h"
#include "clientlib/src/interop/courier.h"
#include "clientlib/src/timeline.h"

namespace acceld::client {

// Safe across threads.
class Stream final : public Errand {
 public:
  static Result<std::shared_ptr<Stream>> Open(std::shared_ptr<Client> client,
                                              std::unique_ptr<backend::StreamLink> link);

  Stream(std::shared_ptr<Client> client, Courier& courier,
         std::unique_ptr<backend::StreamLink> link)
      : client_(std::move(client)), courier_(courier), link_(std::move(link)) {}

  // The timelines are this client's, with the rights needed.
  Status Wait(const std::shared_ptr<Timeline>& timeline, uint64_t value);
  Status Signal(const std::shared_ptr<Timeline>& timeline, uint64_t value);
  Status Synchronize(Duration timeout);
  Status Check();
  void Close();

  Connection& connection() const override { return client_->connection(); }
  bool Step() override;
  bool IsIdle() override;
  Need NextNeed() override;
  void CheckDevice() override;
  void Flush() override;
  void Abandon() override;

 private:
  struct Operation {
    uint64_t step;
    std::shared_ptr<Timeline> timeline;
    uint64_t value;
  };
  struct Failure {
    Status status;
    shm::Failure passed_on;
    uint64_t step;  // Signals from this one on fail.
  };
  // The state's mutex. Timelines that are done with end after it is let go, since that may block.
  class Locked;

  // Need append_mutex_.
  Status Mark(uint64_t step);
  Status Refuse(const Status& failure);

  // Need a Locked.
  void FailFrom(uint64_t step, const Status& cause, shm::Failure passed_on);
  void Lose(const Status& cause);
  bool EndWaits();
  bool EndSignals();
  Status Report();
  void PrintUnreported();

  std::shared_ptr<Client> client_;
  Courier& courier_;
  std::unique_ptr<backend::StreamLink> link_;

  std::mutex append_mutex_;  // Held during driver calls that may block, so never by the courier.
  uint64_t appended_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Operation> waits_, signals_, ended_;
  uint64_t marked_ = 0;
  uint64_t reached_ = 0;
  uint64_t awaited_ = 0;  // The latest mark that Synchronize or Close needs.
  std::optional<Failure> failure_;
  bool reported_ = false;
  bool closed_ = false;
  bool lost_ = false;  // No more marks will be reached, and the driver is left alone.
  // The device may yet use the link, and nothing will tell when, so it is kept for good.
  bool stranded_ = false;
};

}  // namespace acceld::client
