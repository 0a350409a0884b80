// acceld-worker: holds device contexts, and runs some of one tenant's queues. The broker starts it.
#include "backends/level_zero/backend.h"
#include "daemon/common/child.h"
#include "daemon/worker/control.h"
#include "daemon/worker/scratch.h"

namespace acceld::worker {
namespace {

Status Serve(posix::Fd socket) {
  // The read ends at the descriptors, so this reader takes nothing of the next message.
  posix::Frame first = TRY(posix::FrameReader(limits::kReplyBytes).Receive(socket.get()));
  v1::ToWorker message;
  if (!message.ParseFromString(first.body) || !message.has_configure() || first.fds.size() != 3) {
    return Fail(Code::kInvalidArgument, "only acceld can start this program");
  }
  const posix::Mapping counters =
      TRY(posix::Mapping::Create(first.fds[0].get(), sizeof(WorkerCounters), true));
  const posix::Mapping activity =
      TRY(posix::Mapping::Create(first.fds[1].get(), sizeof(ActivityLog), true));

  const std::unique_ptr<EventLoop> loop = TRY(EventLoop::Create());
  Offload offload(*loop);
  Devices devices(message.configure());
  Scheduler scheduler(*loop, message.configure().spin());
  ScratchPool scratch;
  Context context{*loop,
                  offload,
                  devices,
                  scheduler,
                  *counters.As<WorkerCounters>(),
                  *activity.As<ActivityLog>(),
                  scratch};
  CatchKernelFaults();
  Control control(context);
  TRY(control.Start(std::move(socket), std::move(first.fds[2])));
  scheduler.Run();
}

}  // namespace
}  // namespace acceld::worker

int main() {
  acceld::backend::ze::PrepareEnvironment();
  const acceld::Status failure = acceld::worker::Serve(acceld::BecomeChild("acceld-worker"));
  acceld::Log(acceld::Level::kError, failure.message());
  return EXIT_FAILURE;
}
