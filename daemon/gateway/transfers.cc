// Streamed reads and writes. Both look their buffer up anew for each message, so a stream that
// stalls does not keep memory that its client has released.
#include <algorithm>

#include "daemon/gateway/operands.h"
#include "daemon/gateway/operations.h"

namespace acceld::gateway {
namespace {

constexpr uint64_t kChunkBytes = kMiB;

// A view that keeps what it is a part of, which a plain view of a pool's memory does not.
struct HeldView {
  std::shared_ptr<const Object> whole;
  View view;
};

Result<HeldView> FindView(const Session& session, const v1::View& view) {
  if (view.has_slot()) return Fail(Code::kInvalidArgument, "a slot cannot be read or written");
  const std::shared_ptr<const Object> whole = TRY(session.Find(view.handle()));
  auto part = TRY(PartOf(*whole, view));
  return HeldView{whole, std::move(part)};
}

// Finds a view, and waits until libacceld would read or write it without waiting for a queue.
Result<HeldView> AwaitView(Caller caller, const v1::View& view) {
  HeldView held = TRY(FindView(caller.session, view));
  const Patience patience = caller.call.patience();
  TRY(WaitInTurns(patience, [&held](Timeout turn) { held.view.wait(turn); }));
  TRY(patience.Check());  // The caller may have given up during the last turn.
  return held;
}

}  // namespace

Status Read(Caller caller) {
  const auto source = TRY(ReadRequest<v1::View>(caller.call));
  const uint64_t size = TRY(FindView(caller.session, source)).view.size();
  v1::Chunk chunk;
  std::string& data = *chunk.mutable_data();
  for (uint64_t done = 0; done < size; done += data.size()) {
    if (done > 0) TRY(caller.call.Write(chunk));
    data.resize(std::min(kChunkBytes, size - done));
    TRY(AwaitView(caller, source)).view.read_into(data, done);
  }
  if (size > 0) caller.call.WriteLast(chunk);
  return {};
}

Status WriteChunks(Call& call, std::string_view bytes) {
  v1::Chunk chunk;
  for (size_t done = 0; done < bytes.size(); done += kChunkBytes) {
    chunk.mutable_data()->assign(bytes.substr(done, kChunkBytes));
    TRY(call.Write(chunk));
  }
  return {};
}

Status Write(Caller caller) {
  v1::WriteRequest request;
  std::optional<v1::View> target;
  uint64_t position = 0;
  v1::WriteReply reply;
  while (TRY(caller.call.Read(request, limits::kGrpcMessageBytes))) {
    if (request.has_view()) {
      target = request.view();
      position = 0;
    }
    if (!target) return Fail(Code::kInvalidArgument, "the first message of a write needs a view");
    TRY(AwaitView(caller, *target)).view.write(request.data(), position);
    position += request.data().size();
    reply.set_written_bytes(reply.written_bytes() + request.data().size());
  }
  caller.call.WriteLast(reply);
  return {};
}

}  // namespace acceld::gateway
