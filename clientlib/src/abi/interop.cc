// The C interface: the caller's own pointers, memory and streams.
#include <fcntl.h>

#include "backends/vendors.h"
#include "clientlib/src/abi/abi.h"
#include "clientlib/src/interop/ferry.h"
#include "clientlib/src/interop/stream.h"
#include "proto/base/token.h"

struct acceld_stream {
  ~acceld_stream() { stream->Close(); }
  acceld::client::Connection& connection() const { return stream->connection(); }
  std::shared_ptr<acceld::client::Stream> stream;
};

namespace acceld::client {
namespace {

Result<std::unique_ptr<backend::NativeDevice>> OpenNative(Client& client, const char* device,
                                                          void* context) {
  const std::shared_ptr<const DeviceList> devices = TRY(client.Devices());
  const std::string* id = devices->Find(device);
  if (id == nullptr) return devices->NotFound(device);
  return backend::OpenNative(VendorOf(*id), devices->UuidOf(*id), context);
}

Status Register(Client& client, const char* device, const backend::SharedRange& range,
                uint64_t size, void* address, acceld_buffer** buffer) {
  std::shared_ptr<acceld_buffer> made =
      TRY(MakeBuffer(client, TRY(TRY(client.connection().Ask())->Register(device, size, range))));
  made->listing = client.pointers().Add(address, acceld_buffer_view(made.get()));
  *buffer = HandOut(std::move(made));
  return {};
}

// The daemon refuses a memfd with holes. What it would refuse anyway is left as it is.
Status CommitMemfd(Client& client, int fd, uint64_t size) {
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return {};
  bool fits = false;
  TRY(TRY(client.connection().Ask())->ListDevices([&](const acceld_device_info& device) {
    fits |= VendorOf(device.id) == backend::kHost && size <= device.total_bytes;
  }));
  if (!fits) return {};
  // Unlike fallocate, this needs no right to write and never lengthens the file.
  const Result<posix::Mapping> pages = posix::Mapping::Create(fd, size, false);
  if (pages.ok()) pages->Populate(0, size);
  return {};
}

Status SubmitPrivate(acceld_queue& queue, Ferry::Direction direction, const acceld_view& view,
                     const void* data) {
  TRY(queue.connection().CheckConnected());
  if (queue.recorder.active()) {
    return Fail(Code::kFailedPrecondition,
                "a graph cannot copy private memory: record a copy of a host buffer instead");
  }
  const bool writes = direction == Ferry::Direction::kToBuffer;
  TRY(Scope::OfQueue(*queue.queue).CheckView(view, writes ? Access::kWrite : Access::kRead));
  std::call_once(queue.has_ferry,
                 [&] { queue.ferry = std::make_shared<Ferry>(queue.client, queue.queue); });
  return queue.ferry->Submit(direction, view, static_cast<std::byte*>(const_cast<void*>(data)));
}

Status CheckTimeline(const acceld_stream& stream, const Timeline& timeline) {
  if (stream.connection().forked()) return stream.connection().CheckUsable();
  if (&timeline.connection() == &stream.connection()) return {};
  return Fail(Code::kInvalidArgument,
              "the timeline is another client's than the stream's: open it by a token");
}

}  // namespace

extern "C" {

int acceld_client_find(acceld_client* client, const void* pointer, acceld_pointer_info* info) {
  return client != nullptr && info != nullptr && !client->connection().forked() &&
         client->client->pointers().Find(pointer, *info);
}

acceld_code acceld_client_native_device(acceld_client* client, const char* vendor, int ordinal,
                                        const char** device) {
  return Guarded(
      [&]() -> Status {
        const std::shared_ptr<const DeviceList> devices = TRY(client->client->Devices());
        const std::vector<std::string> uuids = TRY(backend::VisibleUuids(vendor));
        if (ordinal < 0 || ordinal >= std::ssize(uuids)) {
          return Fail(Code::kOutOfRange, "this process sees ", uuids.size(), " devices of ", vendor,
                      ", so none has the number ", ordinal);
        }
        const std::string* id = devices->Find(uuids[ordinal]);
        if (id == nullptr)
          return devices->NotFound(uuids[ordinal]).In("the daemon does not see it");
        *device = client->client->pointers().Intern(*id);
        return {};
      },
      client, vendor, device);
}

acceld_code acceld_token_same_object(const char* first, const char* second, int* same) {
  return Guarded(
      [&]() -> Status {
        *same = TRY(Token::Parse(first)).object() == TRY(Token::Parse(second)).object();
        return {};
      },
      first, second, same);
}

acceld_code acceld_queue_write(acceld_queue* queue, acceld_view view, const void* data) {
  return Guarded([&] { return SubmitPrivate(*queue, Ferry::Direction::kToBuffer, view, data); },
                 queue, ArrayOf(data, view.size));
}

acceld_code acceld_queue_read(acceld_queue* queue, acceld_view view, void* data) {
  return Guarded([&] { return SubmitPrivate(*queue, Ferry::Direction::kFromBuffer, view, data); },
                 queue, ArrayOf(data, view.size));
}

acceld_code acceld_client_register_fd(acceld_client* client, const char* device, int fd,
                                      uint64_t size, void* address, acceld_buffer** buffer) {
  return Guarded(
      [&]() -> Status {
        // Sending one that is not open would break the connection.
        if (fcntl(fd, F_GETFD) < 0) {
          return Fail(Code::kInvalidArgument, "the descriptor ", fd, " is not open");
        }
        TRY(CommitMemfd(*client->client, fd, size));
        return Register(*client->client, device, {TRY(posix::Fd::Duplicate(fd)), {}}, size, address,
                        buffer);
      },
      client, device, buffer);
}

acceld_code acceld_client_register_pointer(acceld_client* client, const char* device, void* context,
                                           void* pointer, uint64_t size, acceld_buffer** buffer) {
  return Guarded(
      [&]() -> Status {
        const std::string doing =
            Cat("cannot register ", FormatSize(size), " on ", Printable(device));
        if (size == 0) return Fail(Code::kInvalidArgument, doing, ": it is empty");
        const auto native = OpenNative(*client->client, device, context);
        TRY(native.status().In(doing));
        const Result<backend::SharedRange> range = (*native)->Share(pointer, size);
        TRY(range.status().In(doing));
        return Register(*client->client, device, *range, size, pointer, buffer);
      },
      client, device, pointer, buffer);
}

acceld_code acceld_client_stream(acceld_client* client, const char* device, void* context,
                                 void* native, acceld_stream** stream) {
  return Guarded(
      [&]() -> Status {
        auto link = TRY(TRY(OpenNative(*client->client, device, context))->Link(native));
        std::shared_ptr<Stream> opened = TRY(Stream::Open(client->client, std::move(link)));
        *stream = new acceld_stream{std::move(opened)};
        return {};
      },
      client, device, stream);
}

void acceld_stream_close(acceld_stream* stream) { Close(stream); }

acceld_code acceld_stream_wait(acceld_stream* stream, acceld_timeline* timeline, uint64_t value) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckTimeline(*stream, *timeline->timeline));
        return stream->stream->Wait(timeline->timeline, value);
      },
      stream, timeline);
}

acceld_code acceld_stream_signal(acceld_stream* stream, acceld_timeline* timeline, uint64_t value) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckTimeline(*stream, *timeline->timeline));
        TRY(timeline->timeline->CheckCanSignal());
        return stream->stream->Signal(timeline->timeline, value);
      },
      stream, timeline);
}

acceld_code acceld_stream_synchronize(acceld_stream* stream, int64_t timeout_ns) {
  return Guarded(
      [&] {
        return stream->connection().forked() ? stream->connection().CheckUsable()
                                             : stream->stream->Synchronize(Duration(timeout_ns));
      },
      stream);
}

acceld_code acceld_stream_check(acceld_stream* stream) {
  return Guarded(
      [&] {
        return stream->connection().forked() ? stream->connection().CheckUsable()
                                             : stream->stream->Check();
      },
      stream);
}

}  // extern "C"
}  // namespace acceld::client
