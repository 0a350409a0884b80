// The commands that are one gRPC call.
#include "clientlib/cli/commands.h"
#include "clientlib/cli/report.h"
#include "clientlib/cli/rpc.h"

namespace acceld::cli {
namespace {

template <typename List>
Status Show(const Options& options, std::string_view method,
            const google::protobuf::Message& request) {
  List list;
  TRY(Call(options, method, request, list));
  Report(list, options.json);
  return {};
}

// `rm` looks only among the caller's own names, though `ls` may show it every tenant's.
Status WithHint(const Options& options, const std::string& name, const Status& not_found) {
  v1::NameList list;
  if (!Call(options, "ListNames", v1::ListNamesRequest(), list).ok()) return not_found;
  std::string choices;
  for (const v1::Name& entry : list.names()) {
    if (entry.name() != name) continue;
    choices += Cat(choices.empty() ? "" : " or ", "--tenant ", Printable(entry.tenant()));
  }
  if (choices.empty()) return not_found;
  return Fail(Code::kNotFound, not_found.message(), " of yours: ", choices, " removes another's");
}

}  // namespace

Status Devices(const Options& options) {
  return Show<v1::DeviceList>(options, "ListDevices", v1::ListDevicesRequest());
}

Status Topology(const Options& options) {
  if (options.json) return Devices(options);
  v1::DeviceList list;
  TRY(Call(options, "ListDevices", v1::ListDevicesRequest(), list));
  ReportTopology(list);
  return {};
}

Status Ps(const Options& options) {
  return Show<v1::ClientList>(options, "ListClients", v1::ListClientsRequest());
}

Status Ls(const Options& options) {
  return Show<v1::NameList>(options, "ListNames", v1::ListNamesRequest());
}

Status Rm(const Options& options, const v1::RemoveNameRequest& request) {
  v1::Empty reply;
  const Status status = Call(options, "RemoveName", request, reply);
  if (status.code() == Code::kNotFound && request.tenant().empty()) {
    return WithHint(options, request.name(), status);
  }
  TRY(status);
  Report(request, options.json);
  return {};
}

Result<Verdict> Health(const Options& options, const v1::HealthRequest& request) {
  v1::Health health;
  const Status status = Call(options, "GetHealth", request, health);
  if (status.code() == Code::kInvalidArgument) return status;
  if (!status.ok()) {
    health.set_status("critical");
    health.set_reason(status.message());
  }
  Report(health, options.json);
  if (health.status() == "ready") return Verdict::kReady;
  return health.status() == "warning" ? Verdict::kWarning : Verdict::kCritical;
}

}  // namespace acceld::cli
