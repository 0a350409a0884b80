// The G rows: acceld on the first NVIDIA GPU, beside the driver used directly.
#include "tests/gpu/bench.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "proto/posix/socket.h"

namespace acceld::gpu {
namespace {

using bench::Report;
using bench::Require;
using bench::Seconds;
using testing::Line;
using testing::Process;

constexpr uint64_t kSmallCopy = 4 * kKiB;
constexpr std::string_view kPeerFlag = "--hold-a-context";

// The same bytes in host memory for each side, and as much zeroed device memory.
struct Operands {
  Operands(const Rig& rig, uint64_t size)
      : bytes(Pattern(size, size)),
        queue(rig.client.queue("cuda:0")),
        our_host(rig.client.allocate("host:0", size)),
        our_device(rig.client.allocate("cuda:0", size)),
        pinned(rig.cuda.AllocatePinned(size)),
        device(rig.cuda.AllocateOnDevice(size)) {
    our_host.write(bytes);
    std::copy(bytes.begin(), bytes.end(), pinned.get());
    rig.cuda.Write(device.get(), Bytes(size));
  }

  Bytes bytes;
  Queue queue;
  Buffer our_host;
  Buffer our_device;
  std::shared_ptr<std::byte> pinned;
  std::shared_ptr<std::byte> device;
};

void CopyAndWait(const Queue& queue, const View& dst, const View& src) {
  queue.copy(dst, src);
  queue.synchronize();
}

void CopyAndWait(const Direct& cuda, void* dst, const void* src, uint64_t size) {
  cuda.Copy(dst, src, size);
  cuda.Synchronize();
}

void LargeCopies(Report& report) {
  const Rig rig;
  const uint64_t size = rig.fake ? 4 * kMiB : 256 * kMiB;
  const Operands at(rig, size);
  Bytes pageable = at.bytes;
  const auto measure = [&](const char* way, const auto& ours, const auto& theirs) {
    const auto rate = [&](const auto& copy) {
      return static_cast<double>(size) / 1e9 / Seconds(copy);
    };
    const auto samples =
        bench::Interleave(rig.rounds, {[&] { return rate(ours); },
                                       [&] { return rate([&] { theirs(at.pinned.get()); }); },
                                       [&] { return rate([&] { theirs(pageable.data()); }); }});
    const std::string name = Cat(FormatSize(size), way);
    report.Add(rig.Row(name, "pinned cuMemcpyAsync", bench::kGigabytesPerSecond, 0.97),
               bench::Median(samples[0]), bench::Median(samples[1]));
    report.Add(rig.Row(name, "pageable cuMemcpyAsync", bench::kGigabytesPerSecond, 2),
               bench::Median(samples[0]), bench::Median(samples[2]));
  };

  measure(
      " to the device", [&] { CopyAndWait(at.queue, at.our_device, at.our_host); },
      [&](void* host) { CopyAndWait(rig.cuda, at.device.get(), host, size); });
  at.our_host.write(pageable = Bytes(size));
  std::fill_n(at.pinned.get(), size, std::byte{0});
  measure(
      " to the host", [&] { CopyAndWait(at.queue, at.our_host, at.our_device); },
      [&](void* host) { CopyAndWait(rig.cuda, host, at.device.get(), size); });
  Require(at.our_host.read() == at.bytes, "our bytes came back changed");
  Require(pageable == at.bytes && std::equal(at.bytes.begin(), at.bytes.end(), at.pinned.get()),
          "the peer's bytes came back changed");
}

void Latency(Report& report) {
  const Rig rig;
  const Operands at(rig, kSmallCopy);
  const int copies = rig.fake ? 20 : 1000;
  const auto each = [&](const auto& copy) {
    return 1e6 / copies * Seconds([&] {
             for (int i = 0; i < copies; ++i) copy();
           });
  };
  report.Compare(
      rig.Row("copy 4 KiB and wait", "cuMemcpyAsync, cuStreamSynchronize", bench::kMicroseconds,
              0.85),
      rig.rounds, [&] { return each([&] { CopyAndWait(at.queue, at.our_device, at.our_host); }); },
      [&] {
        return each([&] { CopyAndWait(rig.cuda, at.device.get(), at.pinned.get(), kSmallCopy); });
      });
  Require(at.our_device.read() == at.bytes, "our bytes differ");
  Require(rig.cuda.Read(at.device.get(), kSmallCopy) == at.bytes, "the peer's bytes differ");
}

// `count` different offsets of pages, among twice as many.
std::vector<uint64_t> Scatter(size_t count, int seed) {
  std::vector<uint64_t> offsets(2 * count);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::shuffle(offsets.begin(), offsets.end(), std::mt19937(seed));
  offsets.resize(count);
  for (uint64_t& offset : offsets) offset *= kSmallCopy;
  return offsets;
}

void ScatteredCopies(Report& report) {
  const Rig rig;
  const size_t count = rig.fake ? 500 : 10'000;
  const uint64_t size = 2 * count * kSmallCopy;
  const Operands at(rig, size);
  const std::vector<uint64_t> to = Scatter(count, 1);
  const std::vector<uint64_t> from = Scatter(count, 2);
  Bytes expected(size);
  std::vector<std::pair<View, View>> views;
  std::vector<CUdeviceptr> dsts;
  std::vector<CUdeviceptr> srcs;
  std::vector<size_t> sizes(count, kSmallCopy);
  for (size_t i = 0; i < count; ++i) {
    std::copy_n(&at.bytes[from[i]], kSmallCopy, &expected[to[i]]);
    views.emplace_back(at.our_device.view(to[i], kSmallCopy),
                       at.our_host.view(from[i], kSmallCopy));
    dsts.push_back(AddressOf(at.device.get()) + to[i]);
    srcs.push_back(AddressOf(at.pinned.get()) + from[i]);
  }

  const auto ours = [&] {
    for (const auto& [dst, src] : views) at.queue.copy(dst, src);
    at.queue.synchronize();
  };
  const std::string name = Cat(count, " scattered 4 KiB copies");
  const auto compare = [&](const bench::Case& row, const auto& submit) {
    rig.cuda.Write(at.device.get(), Bytes(size));
    const auto theirs = [&] {
      submit();
      rig.cuda.Synchronize();
    };
    report.Compare(
        row, rig.rounds, [&] { return 1e3 * Seconds(ours); },
        [&] { return 1e3 * Seconds(theirs); });
    Require(at.our_device.read() == expected, "our bytes differ");
    Require(rig.cuda.Read(at.device.get(), size) == expected, "the peer's bytes differ");
  };

  compare(rig.Row(name, "a loop of cuMemcpyAsync", bench::kMilliseconds, 4), [&] {
    for (size_t i = 0; i < count; ++i) {
      CUDA_MUST(rig.cuda, cuMemcpyAsync, dsts[i], srcs[i], kSmallCopy, rig.cuda.stream());
    }
  });
  const bench::Case batch = rig.Row(name, "cuMemcpyBatchAsync", bench::kMilliseconds, 0.9);
  if (rig.cuda.copy_batch == nullptr) return report.NotMeasured(batch, "the driver is before 13.0");
  compare(batch, [&] {
    CUmemcpyAttributes attributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    CUDA_MUST(rig.cuda, copy_batch, dsts.data(), srcs.data(), sizes.data(), count, &attributes,
              &first, 1, rig.cuda.stream());
  });
}

constexpr uint64_t kBytesPerProcess = 2 * kMiB;

// The two kinds of process in Overhead. Each copies, says so, and stays until it is killed.
void CopyAsClient(const testing::Daemon& daemon, const Line& line) {
  const Client client = daemon.Connect();
  const Bytes bytes = Pattern(kBytesPerProcess, getpid());
  const Buffer host = client.allocate("host:0", kBytesPerProcess);
  const Buffer device = client.allocate("cuda:0", kBytesPerProcess);
  const Queue queue = client.queue("cuda:0");
  host.write(bytes);
  CopyAndWait(queue, device, host);
  Require(device.read() == bytes, "our bytes differ");
  line.Say("copied");
  pause();
}

void CopyWithContext(const std::string& uuid, const Line& line) {
  const Direct cuda(uuid);
  const Bytes bytes = Pattern(kBytesPerProcess, getpid());
  const auto device = cuda.AllocateOnDevice(kBytesPerProcess);
  cuda.Write(device.get(), bytes);
  Require(cuda.Read(device.get(), kBytesPerProcess) == bytes, "the peer's bytes differ");
  line.Say("copied");
  pause();
}

void Overhead(Report& report) {
  const Rig rig;
  const int count = rig.fake ? 4 : 32;
  size_t free = 0;
  size_t total = 0;
  CUDA_MUST(rig.cuda, cuMemGetInfo, &free, &total);
  if (free < count * 640 * kMiB) throw bench::Unavailable(Cat("no room for ", count, " contexts"));

  // Nobody exits until both sides are measured, since a driver frees memory some time later.
  std::vector<Process> processes;
  const auto overhead = [&](const auto& start) {
    const uint64_t before = rig.cuda.UsedBytes();
    for (int i = 0; i < count; ++i) start();
    const uint64_t buffers = count * kBytesPerProcess;
    const uint64_t after = rig.cuda.UsedBytes();
    Require(after > before + buffers, "some other process freed device memory meanwhile");
    return static_cast<double>(after - before - buffers) / kMiB;
  };
  const double theirs = overhead([&] {
    // This process has used CUDA, so its children can only after an exec.
    auto sockets = OrThrow(posix::SocketPair());
    processes.emplace_back([&](const Line&) {
      dup2(sockets.second.get(), STDIN_FILENO);
      testing::Become({"/proc/self/exe", std::string(kPeerFlag), rig.cuda.context().gpu().uuid},
                      {});
    });
    sockets.second = {};
    Line(std::move(sockets.first)).Hear();
  });
  const double ours = overhead([&] {
    processes.emplace_back([&](const Line& line) { CopyAsClient(rig.daemon, line); }).Hear();
  });
  report.Add(rig.Row(Cat("device memory overhead of ", count, " clients"), "a context each",
                     bench::kMebibytes, 10),
             ours, theirs);
}

}  // namespace
}  // namespace acceld::gpu

int main(int argc, char** argv) {
  namespace gpu = acceld::gpu;
  if (argc == 3 && argv[1] == gpu::kPeerFlag) {
    gpu::CopyWithContext(argv[2], gpu::Line(acceld::posix::Fd(STDIN_FILENO)));
    return 0;
  }
  if (argc == 3 && argv[1] == gpu::kLaunchersFlag) {
    gpu::LaunchWithContexts(argv[2]);
    return 0;
  }
  return acceld::bench::Main(argc, argv,
                             {{"G1", gpu::LargeCopies},
                              {"G2", gpu::Latency},
                              {"G3", gpu::ScatteredCopies},
                              {"G4", gpu::GroupLaunches},
                              {"G5", gpu::Overhead},
                              {"G6", gpu::ChainReplay}});
}
