#include <absl/cleanup/cleanup.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <future>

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
  Loader(const Client& client, const Source& source, const Buffer& buffer)
      : client_(client), source_(source), buffer_(buffer), progress_(buffer.size()) {}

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
    return mapping_ ? ReadInPlace() : ReadThroughStages();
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

  // Reads into one stage while the other's piece travels.
  Status ReadThroughStages() {
    std::optional<Stage> stages[2];
    for (int turn = 0; const std::optional<View> piece = NextPiece(); turn ^= 1) {
      if (!stages[turn]) stages[turn].emplace(client_, buffer_);
      TRY(source_.Read(piece->offset(), stages[turn]->Await(piece->size())));
      stages[turn]->StartCopyTo(*piece);
      progress_.Advance(piece->size());
    }
    for (const std::optional<Stage>& stage : stages) {
      if (stage) stage->Await(0);
    }
    return {};
  }

  const Client& client_;
  const Source& source_;
  const Buffer& buffer_;
  Mapping mapping_;
  Progress progress_;
  std::atomic<uint64_t> next_ = 0;
};

Result<Device> ChooseDevice(const Client& client, const std::string& wanted) {
  std::string known;
  for (const Device& device : client.devices()) {
    if (wanted.empty() || wanted == device.id || wanted == device.uuid) return device;
    known += Cat(known.empty() ? "" : ", ", device.id);
  }
  return Fail(Code::kNotFound, "there is no device ", Quote(wanted), ": this node has ", known);
}

// Opening it also has the daemon judge the name itself, before any time is spent on loading.
bool IsTaken(const Client& client, const std::string& name) {
  try {
    client.open_name<Client::Object>(name);
    return true;
  } catch (const Error& error) {
    if (error.code() != ACCELD_NOT_FOUND) throw;
    return false;
  }
}

}  // namespace

Status Put(const Options& options, const PutRequest& request) {
  const Deadline start = Clock::now();
  const Client client = ConnectForData(options);
  if (IsTaken(client, request.name) && !request.replace) {
    return Fail(Code::kAlreadyExists, "the name ", Quote(request.name),
                " is taken: --replace takes it over");
  }
  const Device device = TRY(ChooseDevice(client, request.device));
  const uint64_t free_bytes = device.total_bytes - std::min(device.used_bytes, device.total_bytes);
  const uint64_t half_of_ram = sysconf(_SC_PHYS_PAGES) * posix::PageBytes() / 2;
  const Source source = TRY(Source::Open(request.file, std::min(free_bytes, half_of_ram)));

  const Buffer buffer = client.allocate(device.id, source.size());
  TRY(Loader(client, source, buffer).Run());
  buffer.publish(request.name, {.replace = request.replace});
  Report(Transfer{true, request.name, request.file, device.id, buffer.size(), Clock::now() - start},
         options.json);
  return {};
}

}  // namespace acceld::cli
