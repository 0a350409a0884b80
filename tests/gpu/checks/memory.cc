// Sharing device memory, registering host memory, and pitched copies.
#include "backends/gpu/memory.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "proto/posix/frame.h"
#include "proto/posix/memory.h"
#include "proto/posix/socket.h"
#include "tests/bench/harness.h"
#include "tests/gpu/bare.h"
#include "tests/gpu/checks/check.h"
#include "tests/support/daemon.h"

namespace acceld::gpu {
namespace {

using backend::gpu::Allocation;
using backend::gpu::DeviceMemory;
using testing::Line;
using testing::Process;

constexpr uint64_t kBytes = 2 * kMiB;

void* PointerTo(const DeviceMemory& memory) { return reinterpret_cast<void*>(memory.address()); }

std::string SharingCost() {
  const Direct cuda;
  const Bytes bytes = Pattern(kBytes, 1);
  constexpr std::array kSteps = {"create", "export", "import", "map"};
  std::array<bench::Samples, kSteps.size()> samples;
  for (int round = 0; round < 31; ++round) {
    auto time = [&, step = 0](const auto& action) mutable {
      const Deadline start = Clock::now();
      auto made = OrThrow(action());
      samples.at(step++).push_back(std::chrono::duration<double>(Clock::now() - start).count());
      return made;
    };
    const auto created = time([&] { return Allocation::Create(cuda.context(), kBytes); });
    const auto fd = time([&] { return created.Export(); });
    const auto imported = time([&] { return Allocation::Import(cuda.context(), fd.get()); });
    const auto copy =
        time([&] { return DeviceMemory::Map(cuda.context(), imported, kBytes, true); });
    const auto original = OrThrow(DeviceMemory::Map(cuda.context(), created, kBytes, true));
    cuda.Write(PointerTo(*original), bytes);
    Expect(cuda.Read(PointerTo(*copy), kBytes) == bytes, "an import shows other bytes");
  }
  std::string found = Cat("granularity ", FormatSize(cuda.context().granularity()), "; medians");
  for (size_t step = 0; step < kSteps.size(); ++step) {
    found += Cat(step == 0 ? ": " : ", ", kSteps.at(step), ' ',
                 static_cast<int64_t>(bench::Median(samples.at(step)) * 1e6), " us");
  }
  return found;
}

std::string OutliveExporter(bool fault) {
  const Bytes bytes = Pattern(kBytes, 2);
  const auto sockets = OrThrow(posix::SocketPair());
  Process exporter([&](const Line& line) {
    const Direct cuda;
    const Allocation allocation = OrThrow(Allocation::Create(cuda.context(), kBytes));
    const auto memory = OrThrow(DeviceMemory::Map(cuda.context(), allocation, kBytes, true));
    cuda.Write(PointerTo(*memory), bytes);
    const posix::Fd fd = OrThrow(allocation.Export());
    OrThrow(posix::SendFrame(sockets.second.get(), 0, "", std::array{fd.get()}));
    if (fault) Kernels(cuda).Fault();
    line.Say("ready to die");
    line.Hear();
  });
  exporter.Hear();
  const posix::Frame frame = OrThrow(posix::FrameReader(0).Receive(sockets.first.get()));
  exporter.Kill();

  // Like the broker, this process has held nothing but the descriptor.
  const Direct cuda;
  const auto memory =
      OrThrow(DeviceMemory::Import(cuda.context(), frame.fds.at(0).get(), kBytes, false));
  Expect(cuda.Read(PointerTo(*memory), kBytes) == bytes, "the bytes have changed");
  return Cat(FormatSize(kBytes), " intact");
}

// Host memory, registered as the backend does it.
class Registered {
 public:
  Registered(const Direct& cuda, const posix::Mapping& mapping, unsigned more_flags)
      : cuda_(cuda), host_(mapping.data()) {
    CUDA_MUST(cuda, cuMemHostRegister, host_, mapping.size(),
              CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | more_flags);
    CUDA_MUST(cuda, cuMemHostGetDevicePointer, &address_, host_, 0);
  }
  Registered(const Registered&) = delete;
  ~Registered() { cuda_.cuMemHostUnregister(host_); }

  void* data() const { return reinterpret_cast<void*>(address_); }

 private:
  const Direct& cuda_;
  void* host_;
  CUdeviceptr address_ = 0;
};

std::string RegisterSealedMemfd() {
  const Direct cuda;
  const Bytes bytes = Pattern(kBytes, 3);
  const auto device = cuda.AllocateOnDevice(2 * kBytes);
  const posix::Fd fd = OrThrow(posix::CreateSharedMemory("check", kBytes));
  const auto writable = OrThrow(posix::Mapping::Create(fd.get(), kBytes, true));
  const Registered target(cuda, writable, 0);
  cuda.Write(device.get(), bytes);
  cuda.Copy(target.data(), device.get(), kBytes);
  cuda.Synchronize();
  Expect(std::equal(bytes.begin(), bytes.end(), writable.data()), "the memfd holds other bytes");

  Expect(fcntl(fd.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) == 0, "pinned memory cannot be sealed");
  if (cuda.Attribute(CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED) == 0) {
    return "writable only: copies from published host buffers will be staged";
  }
  const auto read_only = OrThrow(posix::Mapping::Create(fd.get(), kBytes, false));
  const Registered source(cuda, read_only, CU_MEMHOSTREGISTER_READ_ONLY);
  cuda.Copy(device.get() + kBytes, source.data(), kBytes);
  Expect(cuda.Read(device.get() + kBytes, kBytes) == bytes, "the device read other bytes");
  return "writable, and read-only under a write seal";
}

std::string WriteValueAcrossProcesses() {
  constexpr uint64_t kValue = 0x1122334455667788;
  const posix::Fd fd = OrThrow(posix::CreateSharedMemory("check", posix::PageBytes()));
  const auto map = [&] {
    return OrThrow(posix::Mapping::Create(fd.get(), posix::PageBytes(), true));
  };
  const Process writer([&](const Line& line) {
    const Direct cuda;
    const posix::Mapping page = map();
    const Registered word(cuda, page, 0);
    CUDA_MUST(cuda, cuStreamWriteValue64, cuda.stream(), AddressOf(word.data()), kValue,
              CU_STREAM_WRITE_VALUE_DEFAULT);
    line.Say("submitted");
    line.Hear();
  });
  writer.Hear();
  const posix::Mapping page = map();
  Expect(testing::Eventually([&] { return *page.As<std::atomic<uint64_t>>() == kValue; }),
         "the value did not arrive");
  return "seen by a process with no context, while the writer never synchronized";
}

std::string OddPitches() {
  const Direct cuda;
  const Bytes bytes = Pattern(kBytes, 4);
  const auto src = cuda.AllocateOnDevice(kBytes);
  const auto dst = cuda.AllocateOnDevice(kBytes);
  cuda.Write(src.get(), bytes);
  std::string found;
  for (const Shape shape : {Shape{1000, 7, 13, 11}, Shape{100'000, 1, 3, 5},
                            Shape{300, 1000, 1001, 4099}, Shape{300, 100, 516, 1028}}) {
    Bytes expected(kBytes);
    cuda.Write(dst.get(), expected);
    const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = AddressOf(src.get()) + 1,
                             .srcPitch = shape.src_stride,
                             .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .dstDevice = AddressOf(dst.get()) + 3,
                             .dstPitch = shape.dst_stride,
                             .WidthInBytes = shape.block,
                             .Height = shape.count};
    // The backend falls back to single blocks after this error, and after no other.
    const CUresult result = cuda.cuMemcpy2DAsync(&copy, cuda.stream());
    const bool refused = result == CUDA_ERROR_INVALID_VALUE;
    if (!refused) OrThrow(cuda.Check(result, "cuMemcpy2DAsync"));
    for (uint64_t i = 0; i < shape.count && !refused; ++i) {
      std::copy_n(&bytes[1 + i * shape.src_stride], shape.block,
                  &expected[3 + i * shape.dst_stride]);
    }
    const std::string pitches = Cat(shape.src_stride, " to ", shape.dst_stride);
    Expect(cuda.Read(dst.get(), kBytes) == expected, "wrong bytes with pitches " + pitches);
    found += Cat(found.empty() ? "" : ", ", pitches, refused ? " refused" : " copied");
  }
  return found;
}

std::string MapInClient() {
  const testing::Daemon daemon({.real_gpus = true});
  const Client client = daemon.Connect();
  const Buffer buffer = client.allocate("cuda:0", kBytes + 1);
  const Bytes first = Pattern(buffer.size(), 5);
  const Bytes second = Pattern(buffer.size(), 6);
  buffer.write(first);
  Mapping mapping = buffer.map();
  const Direct cuda(client.devices().at(0).uuid);
  Expect(cuda.Read(mapping.data(), buffer.size()) == first, "the mapping shows other bytes");
  cuda.Write(mapping.data(), second);
  Expect(buffer.read() == second, "the daemon sees other bytes");

  mapping.close();
  buffer.publish("check");
  mapping = client.open_name("check").map();
  Expect(cuda.Read(mapping.data(), buffer.size()) == second, "the read-only mapping differs");
  return "writable, and read-only once published";
}

std::string WrongDescriptorsAreRefused() {
  const FirstDevice gpu(backend::kCuda);
  const posix::Fd exported = OrThrow(gpu.device->Allocate(2 * kMiB));
  const posix::Fd plain = OrThrow(posix::CreateSharedMemory("check", 2 * kMiB));
  std::string found;
  for (const Status& refusal : {gpu.device->Import(plain.get(), 2 * kMiB, true).status(),
                                gpu.device->Import(exported.get(), 64 * kMiB, true).status()}) {
    Expect(refusal.code() == Code::kInvalidArgument,
           Cat("an import gives ", CodeName(refusal.code()), ": ", refusal.message()));
    found += Cat(found.empty() ? "" : "; ", refusal.message());
  }
  NewMemory(*gpu.device, 1);
  return found;
}

}  // namespace

std::vector<Check> MemoryChecks() {
  return {
      {"F1", "exported memory can be imported and mapped", SharingCost},
      {"F2a", "memory outlives its exporter", [] { return OutliveExporter(false); }},
      {"F2b", "memory outlives an exporter that faulted", [] { return OutliveExporter(true); }},
      {"F3a", "a sealed memfd can be registered", RegisterSealedMemfd},
      {"F3b", "a stream's write reaches another process", WriteValueAcrossProcesses},
      {"F6a", "odd pitches are copied or cleanly refused", OddPitches},
      {"M1", "a client can map the daemon's buffer", MapInClient},
      {"M2", "a wrong descriptor or size is refused, and the context lives",
       WrongDescriptorsAreRefused},
  };
}

}  // namespace acceld::gpu
