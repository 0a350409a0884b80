// What is particular to HIP, on the fake runtime and on real ones that have no GPU.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

#include <fstream>
#include <set>
#include <thread>

#include "backends/hip/code_object.h"
#include "backends/hip/context.h"
#include "backends/hip/mapping.h"
#include "backends/hip/metadata.h"
#include "backends/hip/two_way_handle.h"
#include "tests/fakes/core/twin.h"
#include "tests/fakes/fake_hip.h"
#include "tests/gpu/absence.h"
#include "tests/gpu/bare_device.h"
#include "tests/gpu/in_child.h"
#include "tests/support/bytes.h"

// Damaged MessagePack can claim billions of items, for which malloc may refuse room, or give it and
// never see it touched. A sanitizer's would end the program.
#define SANITIZER_OPTIONS(name)                                       \
  extern "C" [[gnu::visibility("default")]] const char* name() {      \
    return "allocator_may_return_null=1:max_allocation_size_mb=1024"; \
  }
SANITIZER_OPTIONS(__asan_default_options)
SANITIZER_OPTIONS(__tsan_default_options)

namespace acceld::testing {
namespace {

namespace hip = backend::hip;
using gpu::FirstDevice;
using gpu::LaunchOf;
using gpu::NewMemory;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr uint64_t kSize = 3 * kMiB + 5;

// ---- Starting ----

// A folder for LD_LIBRARY_PATH, at which the loader's search for these releases ends in vain.
struct Without : TempDir {
  Without(std::initializer_list<int> majors) {
    for (const int major : majors) std::ofstream(path() / Cat("libamdhip64.so.", major)) << "none";
  }
  std::string variable() const { return "LD_LIBRARY_PATH=" + path().string(); }
};

std::string ReasonForNoGpu(const DaemonOptions& options) { return WhyAbsent("hip", options); }

TEST(HipStart, AMissingRuntimeCostsOnlyHip) {
  const Without folder{5, 6, 7};
  EXPECT_THAT(ReasonForNoGpu({.environment = {folder.variable()}}),
              AllOf(HasSubstr("no HIP runtime"), HasSubstr("libamdhip64.so.6")));
}

TEST(HipStart, DebiansRuntimeIsRefusedWithTheVersionNeeded) {
  const Without folder{6, 7};
  const std::string reason = ReasonForNoGpu({.environment = {folder.variable()}});
  if (reason.starts_with("no HIP runtime")) {
    GTEST_SKIP() << "libamdhip64-5 is not installed. ./dev test installs it.";
  }
  EXPECT_THAT(reason, AllOf(HasSubstr("is version 5."),
                            HasSubstr("finds no AMD GPU: acceld needs ROCm 6.2 or later")));
}

// Every symbol is looked up before the devices are counted.
TEST(HipStart, ARealRocm6HasEveryCallAndSaysThatThereIsNoGpu) {
  const char* real = std::getenv("ACCELD_ROCM6_LIBRARY_DIR");
  if (real == nullptr) {
    GTEST_SKIP() << "ACCELD_ROCM6_LIBRARY_DIR is not set. ./dev test sets it, given micromamba.";
  }
  const Without folder{7};
  // The runtime needs a newer C++ library than the system's, which comes with it.
  EXPECT_THAT(ReasonForNoGpu({.environment = {Cat(folder.variable(), ':', real)}}),
              AllOf(HasSubstr("hipErrorNoDevice"), HasSubstr("there is no AMD GPU")));
}

TEST(HipStart, AnOldRuntimeIsAFaultOnlyIfItHasAGpu) {
  for (const int devices : {0, 1}) {
    const FakeHip fake({.devices = devices, .driver_version = hip::Version(6, 1) + 40091});
    EXPECT_EQ(InChild(fake,
                      [&] {
                        EXPECT_THAT(
                            Outcome(hip::Runtime::Open().status()),
                            AllOf(FailedWith(devices == 0 ? "NOT_FOUND" : "FAILED_PRECONDITION",
                                             "version 6.1"),
                                  HasSubstr("needs ROCm 6.2")));
                      }),
              0);
  }
}

TEST(HipStart, ARuntimeThatFailsCrashesOrHangsCostsOnlyHip) {
  const FakeHip fake;
  fake.FailAt("hipInit", hip::kInsufficientDriver);
  EXPECT_THAT(ReasonForNoGpu({.environment = fake.environment()}), HasSubstr("amdgpu"));
  fake.CrashAt("hipInit");
  EXPECT_THAT(ReasonForNoGpu({.environment = fake.environment()}), HasSubstr("SIGSEGV"));
  fake.HangAt("hipInit");
  EXPECT_THAT(
      ReasonForNoGpu({.flags = {"--driver-timeout", "2s"}, .environment = fake.environment()}),
      HasSubstr("2.0 s"));
}

TEST(HipStart, AProcessKeepsTheRuntimeThatItHasAlready) {
  const FakeHip six({.driver_version = FakeHip::kRocm6});
  EXPECT_EQ(InChild(six,
                    [&] {
                      EXPECT_EQ(Must(hip::Runtime::Open()).version(), FakeHip::kRocm6);
                      EXPECT_NE(dlopen("libamdhip64.so.7", RTLD_NOW), nullptr);
                    }),
            0);
}

// ---- The backend in a process of its own ----

class HipBackend : public ::testing::Test {
 protected:
  template <typename Body>
  void Run(const Body& body) {
    EXPECT_EQ(InChild(fake, [&] { body(*FirstDevice(backend::kHip).device); }), 0);
  }

  FakeHip fake;
};

TEST_F(HipBackend, ListsGpusInBusOrderWithTheirPeers) {
  const auto list = [] {
    setenv("ROCR_VISIBLE_DEVICES", "2,1,0", 1);
    const auto gpus = Must(Must(backend::Load(backend::kHip, {}))->Enumerate());
    ASSERT_EQ(gpus.size(), 3);
    EXPECT_EQ(gpus[0].uuid, "GPU-b00123456789abcd");
    EXPECT_EQ(gpus[0].pci_address, "0000:b0:00.0");
    EXPECT_EQ(gpus[0].total_bytes, 16 * kGiB);
    EXPECT_EQ(gpus[0].bandwidth, 1'638'400'000'000);  // As AMD states for an MI210.
    EXPECT_THAT(gpus[0].peers, ElementsAre(gpus[1].uuid));
    EXPECT_THAT(gpus[2].peers, IsEmpty());
    EXPECT_EQ(gpus[2].uuid, "GPU-XX-0000:b2:00.0");
  };
  EXPECT_EQ(InChild(fake, list), 0);
}

TEST(HipImport, WorksWhicheverWayTheReleaseTakesTheDescriptor) {
  // The third is a 7.0 with the change of 7.1.
  for (const int version :
       {FakeHip::kRocm6, hip::Version(7, 0), hip::Version(7, 0) + 1, FakeHip::kRocm7}) {
    const FakeHip fake({.driver_version = version});
    EXPECT_EQ(InChild(fake, [] { NewMemory(*FirstDevice(backend::kHip).device, 1); }), 0)
        << version;
    EXPECT_EQ(fake.count("hipMemImportFromShareableHandle"), 1);
  }
}

TEST_F(HipBackend, ImportRefusesAnotherKindOfDescriptorOrTooLargeASize) {
  Run([&](backend::Device& device) {
    const posix::Fd host = Must(posix::CreateSharedMemory("host", 4 * kMiB));
    EXPECT_THAT(Outcome(device.Import(host.get(), 1, true).status()),
                FailedWith("INVALID_ARGUMENT", "not of this GPU's exported memory"));
    EXPECT_THAT(
        Outcome(device.Import(Must(device.Allocate(2 * kMiB)).get(), 2 * kMiB + 1, true).status()),
        FailedWith("INVALID_ARGUMENT", "not of the size"));
    EXPECT_EQ(fake.used_bytes(0), 0);
  });
}

TEST_F(HipBackend, OnlyPlainMemoryIsSharedAndTheApplicationSeesNoErrorOfOurs) {
  Run([&](backend::Device& device) {
    const auto native = Must(hip::OpenNative("GPU-b00123456789abcd"));
    const auto mapped = NewMemory(device, 1);
    EXPECT_THAT(Outcome(native->Share(hip::PointerTo(mapped->address()), 1).status()),
                FailedWith("INVALID_ARGUMENT", "hipMemMap"));
    EXPECT_THAT(Outcome(native->Share(&device, 1).status()),
                FailedWith("INVALID_ARGUMENT", "not of device memory"));
    EXPECT_EQ(Must(hip::Runtime::Open()).hipGetLastError(), hip::kSuccess);
  });
}

TEST(HipImport, AHandleIsBothItsDescriptorAndItsAddress) {
  for (const int fd : {0, 3, 4094, 4096, 1'000'001, INT32_MAX}) {
    const hip::TwoWayHandle handle = Must(hip::TwoWayHandle::Of(fd));
    int pointee = -1;
    std::memcpy(&pointee, handle.get(), sizeof pointee);
    EXPECT_EQ(pointee, fd);
    EXPECT_EQ(static_cast<int>(reinterpret_cast<uintptr_t>(handle.get())), fd);
  }
}

TEST_F(HipBackend, AFailureKeepsItsMeaningAndLeavesNothingBehind) {
  Run([&](backend::Device& device) {
    for (const char* call :
         {"hipMemCreate", "hipMemAddressReserve", "hipMemMap", "hipMemSetAccess",
          "hipStreamCreateWithFlags", "hipMemsetD8Async", "hipEventCreateWithFlags",
          "hipEventRecord", "hipMemExportToShareableHandle"}) {
      fake.FailAt(call, hip::kOutOfMemory);
      EXPECT_THAT(Outcome(device.Allocate(1).status()), FailedWith("RESOURCE_EXHAUSTED", call));
      fake.Heal(call);
      EXPECT_EQ(fake.used_bytes(0), 0) << call;
    }
  });
}

TEST(HipMemory, Rocm6KeepsFreedMemoryUntilTheProcessEndsAndTheErrorSaysSo) {
  const FakeHip fake({.device_bytes = 4 * kMiB, .driver_version = FakeHip::kRocm6});
  const auto allocate_twice = [] {
    const FirstDevice gpu(backend::kHip);
    Must(gpu.device->Allocate(4 * kMiB));
    EXPECT_THAT(Outcome(gpu.device->Allocate(1).status()),
                FailedWith("RESOURCE_EXHAUSTED", "before ROCm 7.1"));
  };
  EXPECT_EQ(InChild(fake, allocate_twice), 0);
  EXPECT_EQ(fake.used_bytes(0), 0);
}

TEST_F(HipBackend, AnEverydayErrorIsFatalOnlyIfItSticks) {
  Run([&](backend::Device& device) {
    fake.FailAt("hipMemCreate", hip::kInvalidValue, 1);
    EXPECT_EQ(device.Allocate(1).status().code(), Code::kInternal);
    fake.FailAt(fake::kExecute, hip::kInvalidValue, 1);
    EXPECT_THAT(Outcome(device.Allocate(1).status()),
                FailedWith("ABORTED", "hipErrorInvalidValue"));
  });
}

// The fake takes a query of the awaited event for a breach.
TEST_F(HipBackend, PollingDoesNotBlockBehindAWait) {
  Run([&](backend::Device& device) {
    const auto memory = NewMemory(device, 1);
    const auto stream = Must(device.CreateStream());
    fake.HangAt(fake::kExecute, 1);
    Must(stream->Fill(memory->address(), 1, 0));
    const uint64_t mark = Must(stream->Mark());
    const uint64_t waits = fake.count("hipEventSynchronize");
    std::thread waiter([&] { stream->Await(mark); });
    EXPECT_TRUE(Eventually([&] { return fake.count("hipEventSynchronize") > waits; }));
    const uint64_t queries = fake.count("hipEventQuery");
    EXPECT_EQ(Must(stream->Poll()).reached, 0);
    EXPECT_EQ(fake.count("hipEventQuery"), queries);
    fake.Heal(fake::kExecute);
    waiter.join();
    EXPECT_EQ(Must(stream->Poll()).reached, mark);
  });
}

// Unpinning waits for all of the GPU's work, which a kernel can make endless.
TEST_F(HipBackend, ASlowUnpinningHoldsUpOnlyItsOwnMemory) {
  Run([&](backend::Device& device) {
    const FirstDevice cpu(backend::kHost);
    const auto leaving = NewMemory(*cpu.device, 1);
    const auto other = NewMemory(*cpu.device, 1);
    auto pinned = Must(device.Attach(*leaving));
    fake.HangAt("hipHostUnregister", 1);
    std::thread unpinner([&] { pinned.reset(); });
    EXPECT_TRUE(Eventually([&] { return fake.hanging("hipHostUnregister") == 1; }));
    std::thread repinner([&] { Must(device.Attach(*leaving)); });
    Must(device.Attach(*other));
    fake.Heal("hipHostUnregister");
    unpinner.join();
    repinner.join();
    EXPECT_EQ(fake.count("hipHostRegister"), 3);
    EXPECT_EQ(fake.count("hipHostUnregister"), 3);
  });
}

// ---- Modules ----

Bytes BuiltFile(const char* path) {
  Bytes bytes(std::filesystem::file_size(BuiltPath(path)));
  std::ifstream(BuiltPath(path)).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

Bytes Bundle() { return BuiltFile("tests/kernels/hip.module"); }
Bytes BareObject() { return BuiltFile("tests/kernels/hip.gfx90a.hsaco"); }

// As a worker has it: mapped from a memfd.
struct Loaded {
  Loaded(backend::Device& device, const Bytes& bytes)
      : file(Must(posix::CreateSharedMemory("module", bytes.size()))),
        mapping(Must(posix::Mapping::Create(file.get(), bytes.size(), true))) {
    std::copy(bytes.begin(), bytes.end(), mapping.data());
    module = device.Load({{mapping.data(), bytes.size()}, file.get()});
  }

  std::unique_ptr<backend::Kernel> Find(const char* name) { return Must((*module)->Find(name)); }

  posix::Fd file;
  posix::Mapping mapping;
  Result<std::unique_ptr<backend::Module>> module = Fail(Code::kInternal, "");
};

TEST_F(HipBackend, KernelsOfABundleOrABareObjectHaveTheirSignaturesAndRun) {
  Run([&](backend::Device& device) {
    for (const Bytes& image : {Bundle(), BareObject()}) {
      Loaded loaded(device, image);
      Must(loaded.module.status());
      for (const char* name : {"nothing", "mix", "survey", "echo", "reverse", "meet", "fault"}) {
        const std::vector<Parameter> wanted = fake::ParametersOf(*fake::FindTwin(name));
        const std::vector<Parameter> found = loaded.Find(name)->signature().value();
        EXPECT_TRUE(std::equal(
            found.begin(), found.end(), wanted.begin(), wanted.end(),
            [](Parameter a, Parameter b) { return a.bytes == b.bytes && a.kind == b.kind; }))
            << name;
      }
      EXPECT_THAT(Outcome((*loaded.module)->Find("mi").status()),
                  FailedWith("NOT_FOUND", "\"mi\""));

      const FirstDevice cpu(backend::kHost);
      const auto words = NewMemory(*cpu.device, 4 * kKiB);
      const auto pinned = Must(device.Attach(*words));
      const auto survey = loaded.Find("survey");
      const auto stream = Must(device.CreateStream());
      Must(stream->Run(LaunchOf(survey, {{1, 2, 3}, {4, 5, 6}}, pinned->address())));
      gpu::Finish(*stream);
      const auto* last = reinterpret_cast<const uint32_t*>(gpu::Data(*words)) + 5 * 9;
      EXPECT_THAT(std::vector(last, last + 9), ElementsAre(0, 1, 2, 1, 2, 3, 4, 5, 6));
    }
  });
}

TEST_F(HipBackend, AGeometryThatTheGpuCannotLaunchIsRefused) {
  Run([&](backend::Device& device) {
    Loaded loaded(device, BareObject());
    const auto kernel = loaded.Find("nothing");
    const auto outcome = [&](const Geometry& geometry) { return Outcome(kernel->Check(geometry)); };
    EXPECT_EQ(outcome({{(1 << 22) - 1, 65535, 1}, {1024, 1, 1}, 64 * kKiB}), "OK");
    EXPECT_THAT(outcome({{1 << 22, 1, 1}, {1024, 1, 1}}),
                FailedWith("INVALID_ARGUMENT", "4294967296 threads along x"));
    EXPECT_THAT(outcome({{1, 1, 65536}}), FailedWith("INVALID_ARGUMENT", "65535"));
    EXPECT_THAT(outcome({.block = {33, 32, 1}}), FailedWith("INVALID_ARGUMENT", "1024"));
    EXPECT_THAT(outcome({.shared_bytes = 65537}), FailedWith("INVALID_ARGUMENT", "65536"));
  });
}

TEST_F(HipBackend, AModuleForAnotherGpuNamesItsTarget) {
  Run([&](backend::Device& device) {
    const Bytes bundle = Bundle();
    const auto first = Must(hip::CodeObjectsIn(bundle)).at(0).bytes;
    EXPECT_THAT(Outcome(Loaded(device, {first.begin(), first.end()}).module.status()),
                FailedWith("INVALID_ARGUMENT", "built for \"gfx10"));
  });
}

// Reads an image that ends where readable memory does.
class Examiner {
 public:
  Examiner() { mprotect(end_, posix::PageBytes(), PROT_NONE); }

  std::string operator()(std::span<const std::byte> bytes) const {
    const std::span image(std::copy_backward(bytes.begin(), bytes.end(), end_), bytes.size());
    const auto objects = hip::CodeObjectsIn(image);
    if (!objects.ok()) return Outcome(objects.status());
    for (const hip::CodeObject& object : *objects) {
      const auto metadata = hip::ReadMetadata(object.metadata);
      if (!metadata.ok()) return Outcome(metadata.status());
    }
    return "OK";
  }

 private:
  posix::Mapping room_ = Must(posix::Mapping::Create(
      Must(posix::CreateSharedMemory("room", 2 * kMiB)).get(), 2 * kMiB, true));
  std::byte* end_ = room_.data() + kMiB;
};

TEST(HipImages, EveryTruncationIsRefused) {
  const Examiner examine;
  for (const Bytes& file : {Bundle(), BareObject()}) {
    // A bundle may end in padding.
    const auto last = Must(hip::CodeObjectsIn(file)).back().bytes;
    const std::span image(file.data(), last.data() + last.size());
    EXPECT_EQ(examine(image), "OK");
    for (size_t size = 0; size < image.size(); ++size) {
      ASSERT_TRUE(examine(image.first(size)).starts_with("INVALID_ARGUMENT")) << size;
    }
  }
}

TEST(HipImages, NoDamagedByteLeadsOutOfTheImage) {
  const Examiner examine;
  for (Bytes image : {Bundle(), BareObject()}) {
    std::set<std::string> codes;
    for (std::byte& byte : image) {
      byte = ~byte;
      const std::string outcome = examine(image);
      codes.insert(outcome.substr(0, outcome.find(':')));
      byte = ~byte;
    }
    EXPECT_THAT(codes, ElementsAre("INVALID_ARGUMENT", "OK"));
  }
}

TEST(HipImages, WhatTheRuntimeWouldOverReadIsRefused) {
  const Examiner examine;
  Bytes image = BareObject();
  auto& header = *reinterpret_cast<Elf64_Ehdr*>(image.data());
  auto& section = reinterpret_cast<Elf64_Shdr*>(&image[header.e_shoff])[header.e_shnum - 1];
  for (const uint32_t type : {SHT_NOBITS, SHT_LOPROC}) {
    section = {.sh_type = type, .sh_offset = image.size() + 1};
    EXPECT_THAT(examine(image), FailedWith("INVALID_ARGUMENT", "truncated"));
  }
  header.e_shentsize = 0;
  EXPECT_THAT(examine(image), FailedWith("INVALID_ARGUMENT", "header is damaged"));
}

TEST(HipImages, OtherKindsOfFileSayWhatToBuild) {
  const Examiner examine;
  const auto text = [&](std::string_view bytes) {
    return examine(std::as_bytes(std::span(bytes)));
  };
  EXPECT_THAT(text("CCOB...."), FailedWith("INVALID_ARGUMENT", "--no-offload-compress"));
  EXPECT_THAT(text(".version 8.0"), FailedWith("INVALID_ARGUMENT", "hipcc --genco"));
  EXPECT_THAT(text({"__CLANG_OFFLOAD_BUNDLE__\0\0\0\0\0\0\0\0", 32}),
              FailedWith("INVALID_ARGUMENT", "holds no code object"));
  EXPECT_THAT(Outcome(hip::CodeObjectsIn(BuiltFile("tests/kernels/host.module")).status()),
              FailedWith("INVALID_ARGUMENT", "not for an AMD GPU"));
}

// ---- Through a daemon, on each release ----

class Hip : public ::testing::TestWithParam<int> {
 protected:
  Buffer Holding(const std::string& device) const {
    Buffer buffer = client.allocate(device, kSize);
    buffer.write(bytes);
    return buffer;
  }

  void ExpectCopy(const std::string& to, const View& src) const {
    const Buffer dst = client.allocate(to, kSize);
    const Queue queue = client.queue(to);
    queue.copy(dst, src);
    queue.synchronize(kPatience);
    EXPECT_TRUE(SameBytes(dst.read(), bytes));
  }

  FakeHip fake{{.driver_version = GetParam()}};
  Daemon daemon{{.environment = fake.environment()}};
  Client client = daemon.Connect();
  Bytes bytes = RandomBytes(kSize, 1);
};

INSTANTIATE_TEST_SUITE_P(Rocm, Hip, ::testing::Values(FakeHip::kRocm6, FakeHip::kRocm7),
                         [](const auto& version) {
                           return Cat(version.param / hip::Version(1, 0));
                         });

TEST_P(Hip, AMappingIsADevicePointerUnderTheClientsOwnNumbering) {
  const Buffer buffer = Holding("hip:2");
  const std::string token = buffer.export_token({.writable = true});
  const auto use = [&] {
    setenv("HIP_VISIBLE_DEVICES", "1,2", 1);
    const Client own = daemon.Connect();
    const hip::Runtime runtime = Must(hip::Runtime::Open());
    int current = -1;
    {
      const Mapping mapping = own.open(token).view(7, 100).map();
      EXPECT_EQ(mapping.ordinal(), 1);
      Must(HIP_CALL(runtime, hipGetDevice, &current));
      EXPECT_EQ(current, 0);
      hip::StreamHandle stream = nullptr;
      Must(HIP_CALL(runtime, hipSetDevice, 1));
      Must(HIP_CALL(runtime, hipStreamCreateWithFlags, &stream, hip::kStreamNonBlocking));
      Must(HIP_CALL(runtime, hipMemsetD8Async, mapping.data(), 9, 100, stream));
    }
    EXPECT_ERROR(own.allocate("hip:0", 1).map(), "NOT_FOUND", "HIP_VISIBLE_DEVICES");
  };
  const uint64_t flag_changes = fake.count("hipSetDeviceFlags");
  EXPECT_EQ(InChild(fake, use), 0);
  std::fill_n(&bytes[7], 100, std::byte{9});
  EXPECT_TRUE(SameBytes(buffer.read(), bytes));
  // The worker's, for hip:0. How the application waits is its own choice.
  EXPECT_EQ(fake.count("hipSetDeviceFlags"), flag_changes + 1);
}

TEST_P(Hip, PeersCopyDirectlyAndOthersThroughPinnedMemory) {
  const Buffer src = Holding("hip:0");
  ExpectCopy("hip:1", src);
  EXPECT_EQ(fake.count(fake::kPeerBytes), kSize);
  ExpectCopy("hip:2", src);
  EXPECT_EQ(fake.count(fake::kPeerBytes), kSize);
  EXPECT_EQ(fake.count(fake::kPageableBytes), 0);
}

// The fake takes a copy that the runtime would move to another GPU for a breach.
TEST_P(Hip, EachGpuPinsAHostBufferForItself) {
  const Buffer src = Holding("host:0");
  for (const char* device : {"hip:0", "hip:2", "hip:1"}) ExpectCopy(device, src);
  EXPECT_EQ(fake.count(fake::kPageableBytes), 0);
}

TEST_P(Hip, ReadOnlyHostMemoryIsStaged) {
  Holding("host:0").publish("weights");
  ExpectCopy("hip:0", client.open_name("weights"));
  EXPECT_EQ(fake.count(fake::kPageableBytes), 0);
}

TEST_P(Hip, AStridedCopyIsOneCallWhereTheGpuCanTakeItWhole) {
  const Queue queue = client.queue("hip:0");
  const auto calls_for = [&](const char* from, uint64_t stride) {
    const Buffer dst = client.allocate("hip:0", kSize);
    const uint64_t before = fake.count("hipMemcpy2DAsync");
    queue.copy_strided(dst, Holding(from),
                       {.count = 50, .block = 7, .dst_stride = 8, .src_stride = stride});
    queue.synchronize(kPatience);
    Bytes expected(kSize);
    ReferenceCopy(expected, 0, bytes, 0, {50, 7, 8, stride});
    EXPECT_TRUE(SameBytes(dst.read(), expected));
    return fake.count("hipMemcpy2DAsync") - before;
  };
  EXPECT_EQ(calls_for("hip:0", 9), 1);
  EXPECT_EQ(calls_for("host:0", 12), 1);
  EXPECT_EQ(calls_for("host:0", 9), 0);
}

// ROCm 7 reports it, and ROCm 6 ends the process.
TEST_P(Hip, AFaultOfTheGpuCostsOneWorkerAndNoBuffer) {
  const Buffer buffer = Holding("hip:0");
  const Buffer scratch = client.allocate("hip:0", 1);
  const Queue queue = client.queue("hip:0");
  const pid_t worker = daemon.workers().at(0);
  fake.FailAt(fake::kExecute, hip::kIllegalAddress, 1);
  queue.fill(scratch, 1);
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "");
  EXPECT_TRUE(Eventually([&] {
    return IsGone(worker) && daemon.log().find(GetParam() == FakeHip::kRocm6
                                                   ? "SIGABRT"
                                                   : "hipErrorIllegalAddress") != std::string::npos;
  })) << daemon.log();
  ExpectCopy("hip:0", buffer);
}

TEST(HipDevices, AGpuThatCannotShareMemorySaysSo) {
  const FakeHip fake({.shares_memory = false});
  const Daemon daemon({.environment = fake.environment()});
  EXPECT_ERROR(daemon.Connect().allocate("hip:0", 1), "UNIMPLEMENTED", "cannot share memory");
}

}  // namespace
}  // namespace acceld::testing
