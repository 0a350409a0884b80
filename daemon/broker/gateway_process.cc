#include "daemon/broker/gateway_process.h"

#include <array>

#include "acceld/v1/gateway.pb.h"
#include "daemon/common/log.h"

namespace acceld::broker {

GatewayProcess::GatewayProcess(EventLoop& loop, Children& children, Connections& connections,
                               Program program, const RunDirectory& directory,
                               const Settings& settings)
    : loop_(loop),
      children_(children),
      connections_(connections),
      program_(std::move(program)),
      directory_(directory),
      settings_(settings) {}

void GatewayProcess::Start() {
  if (const Status status = Spawn(); !status.ok()) OnGone(status);
}

Status GatewayProcess::Spawn() {
  std::vector<std::string> arguments;
  if (settings_.metrics != "off") {
    arguments = {"--metrics", settings_.metrics};
    // Once the daemon has started, losing the port is no reason to lose gRPC too.
    if (!settings_.metrics_chosen || first_start_) arguments.emplace_back("--metrics-optional");
  }
  const std::array listeners = {directory_.grpc_listener(), directory_.admin_listener()};
  Children::Child child = TRY(children_.Spawn(
      program_, std::move(arguments), listeners,
      [this](const std::string& how) { OnGone(Fail(Code::kUnavailable, "the gateway ", how)); }));
  kill_ = std::move(child.kill);
  Result<std::shared_ptr<Link>> link =
      Link::Open(loop_, std::move(child.socket),
                 {.max_body_bytes = limits::kRequestBytes,
                  .trusted = true,
                  .on_frame = [this](posix::Frame frame) { Dispatch(std::move(frame)); },
                  .on_end = [](const Status&) {}});
  // Without a link the gateway finds its socket closed and exits, which starts another.
  if (link.ok()) link_ = *std::move(link);
  return {};
}

void GatewayProcess::Dispatch(posix::Frame frame) {
  v1::FromGateway message;
  message.ParseFromString(frame.body);
  if (message.has_ready()) {
    ready_ = true;
    if (!first_start_) first_start_ = Status();
  } else if (message.has_adopt() && frame.fds.size() == 1) {
    const v1::Adopt& adopt = message.adopt();
    connections_.Adopt(std::move(frame.fds.front()),
                       {static_cast<pid_t>(adopt.pid()), adopt.uid(), 0}, adopt.admin());
  }
}

void GatewayProcess::OnGone(const Status& reason) {
  if (link_) std::exchange(link_, nullptr)->Close();
  if (!first_start_) {
    first_start_ = reason;
    return;
  }
  Log(Level::kWarning, reason.message(), "; starting another");
  const bool had_worked = std::exchange(ready_, false);
  restart_ = loop_.After(std::chrono::milliseconds(had_worked ? 20 : 2000), [this] { Start(); });
}

}  // namespace acceld::broker
