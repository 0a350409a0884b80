// A worker's side of worker.proto: turns the broker's messages into calls on sessions and devices.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "acceld/v1/worker.pb.h"
#include "daemon/common/link.h"
#include "daemon/worker/session.h"

namespace acceld::worker {

class Control {
 public:
  explicit Control(Context& context) : context_(context) {}

  // Ends the process when the broker goes.
  Status Start(posix::Fd socket, posix::Fd notices);

 private:
  void Dispatch(posix::Frame frame);
  void Allocate(uint64_t call, const v1::ToWorker::Allocate& request);
  void OpenQueue(ClientId client, const v1::ToWorker::OpenQueue& request, posix::Frame frame);
  void Build(ClientId client, const v1::ToWorker::Build& request, posix::Frame frame);
  void FindKernel(uint64_t call, ClientId client, const v1::FindKernelRequest& request);
  void TryImport(const v1::ToWorker::Binding& buffer, posix::Frame frame);
  void Revoke(uint64_t call, BufferId buffer);
  void Freeze(uint64_t call, BufferId buffer);
  void EndClient(uint64_t call, ClientId client, bool orderly);
  void Bind(ClientId client, const v1::ToWorker::Binding& answer, posix::Frame frame);
  Status FillBinding(Binding& binding, ClientId client, const v1::ToWorker::Binding& answer,
                     posix::Frame frame);

  Import::Fetcher FetcherOf(ClientId client, Handle src);

  void Answer(uint64_t call, const Status& status, Attachments fds = {});
  Latch AnswerWhenReleased(uint64_t call);
  std::shared_ptr<Import> FindImport(BufferId buffer) const;
  std::shared_ptr<Session> SessionOf(ClientId client);

  Context& context_;
  std::shared_ptr<Link> link_;
  posix::Fd notices_;
  Undo notices_watch_;
  absl::flat_hash_map<ClientId, std::shared_ptr<Session>> sessions_;
  absl::flat_hash_map<BufferId, std::weak_ptr<Import>> imports_;
  absl::flat_hash_map<uint64_t, absl::AnyInvocable<void(Status)>> fetches_;
  uint64_t last_fetch_ = 0;
};

}  // namespace acceld::worker
