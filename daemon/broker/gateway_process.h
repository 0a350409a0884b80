// The gateway, as the broker sees it (gateway.proto): started, heard, and replaced when it dies.
#pragma once

#include <memory>
#include <optional>

#include "daemon/broker/connections.h"
#include "daemon/broker/run_directory.h"

namespace acceld::broker {

class GatewayProcess {
 public:
  GatewayProcess(EventLoop& loop, Children& children, Connections& connections, Program program,
                 const RunDirectory& directory, const Settings& settings);

  void Start();

  // Nothing until the first gateway is serving, or has failed to.
  const std::optional<Status>& first_start() const { return first_start_; }

 private:
  Status Spawn();
  void Dispatch(posix::Frame frame);
  void OnGone(const Status& reason);

  EventLoop& loop_;
  Children& children_;
  Connections& connections_;
  Program program_;
  const RunDirectory& directory_;
  const Settings& settings_;
  Undo kill_;
  std::shared_ptr<Link> link_;
  bool ready_ = false;
  Undo restart_;
  std::optional<Status> first_start_;
};

}  // namespace acceld::broker
