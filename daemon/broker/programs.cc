// The requests for modules and executables. The broker passes their bytes on, and never reads them.
#include <unistd.h>

#include "daemon/broker/broker.h"
#include "daemon/broker/descriptors.h"

namespace acceld::broker {

Status Broker::CheckMayLoad(const Client& client, const Device& device) const {
  if (!client.worker_key().runs_kernels()) {
    return Fail(Code::kFailedPrecondition,
                "this client is served by its tenant's shared worker, which runs no client's code: "
                "connect with `kernels` or a `group`");
  }
  const HostModules policy = settings_.host_modules;
  if (!device.is_host() || policy == HostModules::kAll) return {};
  if (policy == HostModules::kNone) {
    return Fail(Code::kPermissionDenied, "the daemon runs with --host-modules none");
  }
  if (client.uid() == geteuid()) return {};
  return Fail(Code::kPermissionDenied,
              "a host module is native code, so only the daemon's own uid (", geteuid(),
              ") may load one, unless it runs with --host-modules all");
}

Duration Broker::KernelTimeoutOf(const Client& client) const {
  const auto [lower, higher] = std::minmax({client.kernel_timeout(), settings_.kernel_timeout});
  return lower > Duration::zero() ? lower : higher;
}

Status Broker::CreateProgram(Client& client, const v1::CreateProgramRequest& request,
                             Responder& respond) {
  const bool is_module = request.kind() == v1::KIND_MODULE;
  if (is_module ? request.devices_size() != 1
                : request.kind() != v1::KIND_EXECUTABLE ||
                      request.devices_size() > static_cast<int>(limits::kDevices)) {
    return Fail(Code::kInvalidArgument, "a program is a module for one device, or a graph");
  }
  v1::Reply reply;
  v1::Object& object = *reply.mutable_object();
  Client::Program program{.context = "cannot finalize the graph", .size = request.size()};
  program.build.set_kind(request.kind());
  for (const std::string& name : request.devices()) {
    const Device& device = *TRY(devices_.Find(name));
    program.build.add_devices(Raw(device.index()));
    if (!is_module) continue;
    object.set_device(device.id());
    program.context = Cat("cannot load the module on ", device.id());
    TRY(CheckMayLoad(client, device).In(program.context));
  }

  const uint64_t most = is_module ? limits::kModuleBytes : limits::kGraphBytes;
  if (request.size() == 0) return Fail(Code::kInvalidArgument, program.context, ": it is empty");
  if (request.size() > most) {
    return Fail(Code::kResourceExhausted, program.context, ": it takes ",
                FormatSize(request.size()), ", and the limit is ", FormatSize(most));
  }
  program.bytes = TRY(client.tenant().program_bytes.Take(request.size()));
  Charge descriptor = TRY(client.tenant().TakeDescriptors(1));
  const SharedFd file = program.file =
      ShareSlowToClose(offload_, TRY(posix::CreateSharedMemory("acceld-program", request.size())));
  const std::shared_ptr<Worker> worker = TRY(workers_.For(client.worker_key()));
  object.set_handle(Raw(TRY(client.AddProgram(worker, std::move(program), std::move(descriptor)))));
  object.set_kind(request.kind());
  object.set_worker(worker->serial());
  respond.Send(reply, {file});
  return {};
}

Status Broker::BuildProgram(Client& client, const v1::BuildProgramRequest& request,
                            Responder& respond) {
  const Handle handle{request.handle()};
  const Result<Client::Program*> found = client.FindProgram(handle);
  if (found.status().code() == Code::kAborted) client.Settle(handle, false);
  Client::Program& program = *TRY(found);
  if (!program.file) return Fail(Code::kFailedPrecondition, "the program has been built already");
  client.Unsettle(handle);

  v1::ToWorker message;
  message.set_client(Raw(client.id()));
  *message.mutable_build() = program.build;
  const std::shared_ptr<Worker> worker = program.worker.lock();
  // Finalizing may pin all that the client holds, and builds a device's graph for every few nodes.
  const Duration patience = worker->PatienceFor(client.held_bytes()) +
                            limits::kBuildTimePerMiB * static_cast<int64_t>(program.size / kMiB);
  worker->Call(message, {std::exchange(program.file, nullptr)}, patience,
               [client = client.shared_from_this(), handle, context = program.context,
                respond = std::move(respond)](const Worker::Answer& answer) mutable {
                 client->Settle(handle, answer.status.ok());
                 answer.status.ok() ? respond.Send({}) : respond.Refuse(answer.status.In(context));
               });
  return {};
}

Status Broker::FindKernel(Client& client, const v1::FindKernelRequest& request,
                          Responder& respond) {
  const std::string& name = request.name();
  if (name.empty() || name.size() > limits::kKernelNameBytes ||
      name.find('\0') != std::string::npos) {
    return Fail(Code::kInvalidArgument, "a kernel's name has 1 to ", limits::kKernelNameBytes,
                " bytes, and no NUL");
  }
  const std::shared_ptr<Worker> worker =
      TRY(client.FindProgram(Handle{request.module()}))->worker.lock();
  v1::ToWorker message;
  message.set_client(Raw(client.id()));
  *message.mutable_find_kernel() = request;
  worker->Call(message, {}, worker->PatienceFor(0),
               [respond = std::move(respond)](const Worker::Answer& answer) mutable {
                 v1::Reply reply;
                 *reply.mutable_kernel() = answer.kernel;
                 answer.status.ok() ? respond.Send(reply) : respond.Refuse(answer.status);
               });
  return {};
}

}  // namespace acceld::broker
