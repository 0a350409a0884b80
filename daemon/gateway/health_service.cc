#include "daemon/gateway/broker_link.h"
#include "daemon/gateway/services.h"
#include "grpc/health/v1/health.pb.h"

namespace acceld::gateway {
namespace {

using grpc::health::v1::HealthCheckRequest;
using Response = grpc::health::v1::HealthCheckResponse;

constexpr std::chrono::seconds kWatchPeriod{1};

Result<v1::Reply> AskBriefly(Observer& observer, const v1::Request& request, const Call& call) {
  return observer.Ask(request, {call.patience().stop, DeadlineAfter(limits::kBrokerAnswerTime)});
}

// The broker lists devices from memory, so no driver can delay it.
bool BrokerAnswers(Observer& observer, const Call& call) {
  v1::Request request;
  request.mutable_list_devices();
  return AskBriefly(observer, request, call).ok();
}

// A verdict waits for the drivers, which may be slow. Asking in turns tells that from a hung
// broker.
bool NodeServes(Observer& observer, const Call& call) {
  v1::Request request;
  request.mutable_health();
  while (BrokerAnswers(observer, call)) {
    const Result<v1::Reply> reply = AskBriefly(observer, request, call);
    if (reply.status().code() != Code::kDeadlineExceeded) {
      return reply.ok() && reply->health().status() != "critical";
    }
  }
  return false;
}

Response::ServingStatus StatusOf(const std::string& service, Observer& observer, const Call& call) {
  if (!service.empty() && service != kAcceldService) return Response::SERVICE_UNKNOWN;
  const bool serving = service.empty() ? NodeServes(observer, call) : BrokerAnswers(observer, call);
  return serving ? Response::SERVING : Response::NOT_SERVING;
}

Status Check(Observer& observer, Call& call) {
  const auto request = TRY(ReadRequest<HealthCheckRequest>(call));
  Response response;
  response.set_status(StatusOf(request.service(), observer, call));
  TRY(call.patience().Check());
  if (response.status() == Response::SERVICE_UNKNOWN) {
    return Fail(Code::kNotFound, "there is no service ", Quote(request.service()),
                ": ask for \"\", the node, or ", Quote(kAcceldService));
  }
  call.WriteLast(response);
  return {};
}

// A hung broker reports no change, so it has to be asked.
Status WatchHealth(Observer& observer, Call& call) {
  const auto request = TRY(ReadRequest<HealthCheckRequest>(call));
  Response response;
  while (true) {
    const Response::ServingStatus status = StatusOf(request.service(), observer, call);
    if (status != response.status()) {
      response.set_status(status);
      TRY(call.Write(response));
    }
    Status paused = AwaitReady(-1, 0, {call.patience().stop, DeadlineAfter(kWatchPeriod)});
    if (paused.code() != Code::kDeadlineExceeded) return paused;
  }
}

}  // namespace

Methods HealthService(Observer& observer) {
  return {
      {"/grpc.health.v1.Health/Check", [&observer](Call& call) { return Check(observer, call); }},
      {"/grpc.health.v1.Health/Watch",
       [&observer](Call& call) { return WatchHealth(observer, call); }},
  };
}

}  // namespace acceld::gateway
