#include <absl/cleanup/cleanup.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <shared_mutex>

#include "clientlib/cli/bulk.h"
#include "clientlib/cli/commands.h"
#include "clientlib/cli/progress.h"
#include "clientlib/cli/report.h"
#include "clientlib/cli/source.h"
#include "proto/posix/memory.h"

namespace acceld::cli {
namespace {

// Two keep a disk or a transfer busy even beside one core, and eight fill a socket's memory bus.
uint64_t ThreadCount() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::clamp(CPU_COUNT(&allowed), 2, 8);
}

// Deals a buffer's pieces to threads, which load them from the source.
class Loader {
 public:
  Loader(const Source& source, const Buffer& buffer)
      : source_(source), buffer_(buffer), progress_(buffer.size()) {}

  Status Run() {
    if (OnHost(buffer_)) mapping_ = buffer_.map();
    std::vector<std::future<Status>> threads(std::min(ThreadCount(), PieceCount(buffer_)));
    for (auto& thread : threads) thread = std::async(std::launch::async, &Loader::Work, this);
    for (auto& thread : threads) TRY(thread.get());
    return source_.CheckUnchanged();
  }

 private:
  Status Work() {
    // A thread ends at the last piece or at a failure. Either way the others need take no more.
    const absl::Cleanup end = [this] { next_ = PieceCount(buffer_); };
    return mapping_ ? ReadInPlace() : ReadAndSend();
  }

  std::optional<View> NextPiece() {
    const uint64_t index = next_++;
    if (index >= PieceCount(buffer_)) return std::nullopt;
    return Piece(buffer_, index);
  }

  Status ReadInPlace() {
    while (const std::optional<View> piece = NextPiece()) {
      TRY(source_.Read(piece->offset(), {mapping_.data() + piece->offset(), piece->size()}));
      progress_.Advance(piece->size());
    }
    return {};
  }

  // Some threads read while the others' pieces travel.
  Status ReadAndSend() {
    std::vector<std::byte> bytes;
    while (const std::optional<View> piece = NextPiece()) {
      bytes.resize(piece->size());
      TRY(source_.Read(piece->offset(), bytes));
      Send(bytes, *piece);
      progress_.Advance(piece->size());
    }
    return {};
  }

  // Each write under way stages through host:0. If the others have taken all that was left there,
  // this one waits to have it to itself.
  void Send(std::span<const std::byte> bytes, const View& piece) {
    try {
      const std::shared_lock together(staging_);
      piece.write(bytes);
    } catch (const Error& error) {
      if (error.code() != ACCELD_RESOURCE_EXHAUSTED) throw;
      const std::lock_guard alone(staging_);
      piece.write(bytes);
    }
  }

  const Source& source_;
  const Buffer& buffer_;
  Mapping mapping_;
  Progress progress_;
  std::shared_mutex staging_;
  std::atomic<uint64_t> next_ = 0;
};

// What a name means is for the daemon to say, and a queue on the device takes none of its capacity.
Result<Device> ChooseDevice(const Client& client, const std::string& wanted) {
  const std::string id = wanted.empty() ? "" : client.queue(wanted).device();
  for (const Device& device : client.devices()) {
    if (id.empty() || id == device.id) return device;
  }
  return Fail(Code::kInternal, "the daemon does not list the device ", Quote(id));
}

// The device of what has the name now, which is empty for a timeline. Opening it also has the
// daemon judge the name itself, before any time is spent on loading.
std::optional<std::string> WhereTaken(const Client& client, const std::string& name) {
  try {
    const Client::Object object = client.open_name<Client::Object>(name);
    const auto* buffer = std::get_if<Buffer>(&object);
    return buffer != nullptr ? buffer->device() : "";
  } catch (const Error& error) {
    if (error.code() != ACCELD_NOT_FOUND) throw;
    return std::nullopt;
  }
}

// `if_full` ends the message of a failure for lack of room on the device.
Result<Buffer> Load(const Client& client, const std::string& file, const Device& device,
                    std::string_view if_full) {
  const uint64_t free_bytes = device.total_bytes - std::min(device.used_bytes, device.total_bytes);
  const uint64_t half_of_ram = sysconf(_SC_PHYS_PAGES) * posix::PageBytes() / 2;
  const Result<Source> source = Source::Open(file, std::min(free_bytes, half_of_ram));
  if (source.status().code() == Code::kResourceExhausted && free_bytes < half_of_ram) {
    return Fail(Code::kResourceExhausted, source.status().message(), if_full);
  }
  TRY(source.status());
  Buffer buffer;
  try {
    buffer = client.allocate(device.id, source->size());
  } catch (const Error& error) {
    if (error.code() != ACCELD_RESOURCE_EXHAUSTED) throw;
    return Fail(Code::kResourceExhausted, error.what(), if_full);
  }
  TRY(Loader(*source, buffer).Run());
  return buffer;
}

}  // namespace

Status Put(const Options& options, const PutRequest& request) {
  const Deadline start = Clock::now();
  const Client client = ConnectForData(options);
  const std::optional<std::string> taken_on = WhereTaken(client, request.name);
  if (taken_on && !request.replace) {
    return Fail(Code::kAlreadyExists, "the name ", Quote(request.name),
                " is taken: --replace takes it over");
  }
  const Device device = TRY(ChooseDevice(client, request.device));
  const char* if_full =
      taken_on == device.id
          ? "; --replace needs room for both copies, so `accelctl rm` the old one first"
          : "";
  const Buffer buffer = TRY(Load(client, request.file, device, if_full));
  buffer.publish(request.name, {.replace = request.replace});
  Report(Transfer{true, request.name, request.file, device.id, buffer.size(), Clock::now() - start},
         options.json);
  return {};
}

}  // namespace acceld::cli
