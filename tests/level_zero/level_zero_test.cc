// What is particular to Level Zero, on the fake driver beneath the real loader.
#include <fcntl.h>
#include <sys/prctl.h>

#include <fstream>
#include <iterator>
#include <thread>

#include "backends/level_zero/backend.h"
#include "backends/level_zero/mapping.h"
#include "backends/level_zero/memory.h"
#include "backends/level_zero/spirv.h"
#include "backends/registry.h"
#include "tests/fakes/core/vram.h"
#include "tests/fakes/fake_ze.h"
#include "tests/gpu/absence.h"
#include "tests/gpu/bare_device.h"
#include "tests/gpu/in_child.h"
#include "tests/kernels/scalars.h"

namespace {
std::function<void(unsigned long)> on_set_ptracer;  // The kernel has no call that reads it back.
}

extern "C" int __real_prctl(int option, ...);
extern "C" [[gnu::visibility("default")]] int __wrap_prctl(int option, unsigned long a,
                                                           unsigned long b, unsigned long c,
                                                           unsigned long d) {
  if (option == PR_SET_PTRACER && on_set_ptracer) on_set_ptracer(a);
  return __real_prctl(option, a, b, c, d);
}

namespace acceld::testing {
namespace {

namespace ze = backend::ze;
using backend::Memory;
using fake::ze::kRelease2023;
using fake::ze::kRelease2026;
using gpu::LaunchOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr uint64_t kSize = 3 * kMiB + 5;
constexpr const char* kFirstUuid = "86800000-0000-0000-0000-000000000000";
constexpr const char* kSecondUuid = "86800000-0000-0000-0000-000000000001";

Bytes BuiltFile(const char* path) {
  std::ifstream file(BuiltPath(path), std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

Bytes Kernels() { return BuiltFile("tests/kernels/ze.module"); }

// ---- Starting ----

TEST(ZeStart, TheRealLoaderWithNoGpuSaysSo) {
  EXPECT_THAT(WhyAbsent("ze", {}), HasSubstr("the Level Zero loader found no GPU"));
}

TEST(ZeStart, AMissingLoaderCostsOnlyItsGpus) {
  const TempDir folder;
  std::ofstream(folder.path() / "libze_loader.so.1") << "not a library";
  EXPECT_THAT(WhyAbsent("ze", {.environment = {Cat("LD_LIBRARY_PATH=", folder.path().c_str())}}),
              HasSubstr("no Level Zero loader"));
}

TEST(ZeStart, ALoaderThatLacksACallIsTooOld) {
  const TempDir folder;
  std::filesystem::create_symlink(FakeZe().library(), folder.path() / "libze_loader.so.1");
  EXPECT_THAT(WhyAbsent("ze", {.environment = {Cat("LD_LIBRARY_PATH=", folder.path().c_str())}}),
              HasSubstr("too old: it lacks zeInit"));
}

TEST(ZeStart, ADriverThatFailsCrashesOrHangsCostsOnlyItsGpus) {
  const FakeZe fake;
  DaemonOptions options{.environment = fake.environment()};
  fake.FailAt("zeInit", ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS);
  EXPECT_THAT(WhyAbsent("ze", options), HasSubstr("the group \"render\""));
  fake.CrashAt("zeInit");
  EXPECT_THAT(WhyAbsent("ze", options), HasSubstr("SIGSEGV"));
  fake.HangAt("zeInit");
  options.flags = {"--driver-timeout", "2s"};
  EXPECT_THAT(WhyAbsent("ze", options), HasSubstr("did not answer"));
}

// ---- Through a daemon ----

struct Served {
  explicit Served(const fake::Machine& machine = {}) : fake(machine) {}

  Buffer Holding(const char* device) const {
    Buffer buffer = client.allocate(device, kSize);
    buffer.write(bytes);
    return buffer;
  }

  Buffer CopyOf(const Buffer& src, const char* device) const {
    Buffer dst = client.allocate(device, kSize);
    const Queue queue = client.queue("ze:0");
    queue.copy(dst, src);
    queue.synchronize(kPatience);
    return dst;
  }

  FakeZe fake;
  Daemon daemon{{.environment = fake.environment()}};
  Client client = daemon.Connect();
  Bytes bytes = RandomBytes(kSize, 1);
};

TEST(ZeDaemon, OnlyPeersCopyDirectly) {
  const Served node;
  const Buffer src = node.Holding("ze:0");
  for (const char* device : {"ze:1", "ze:2"}) {
    EXPECT_TRUE(SameBytes(node.CopyOf(src, device).read(), node.bytes));
    EXPECT_EQ(node.fake.count(fake::kPeerBytes), kSize);
  }
}

TEST(ZeDaemon, ALostGpuCostsOneWorkerAndNoBuffer) {
  const Served node;
  const Buffer src = node.Holding("ze:0");
  const Queue queue = node.client.queue("ze:0");
  const pid_t worker = node.daemon.workers().at(0);
  node.fake.FailAt(fake::kExecute, ZE_RESULT_ERROR_DEVICE_LOST, 1);
  queue.fill(src, 1);
  EXPECT_ERROR(queue.synchronize(kPatience), "ABORTED", "");
  EXPECT_TRUE(Eventually([&] { return IsGone(worker); }));
  EXPECT_THAT(node.daemon.log(), HasSubstr("ZE_RESULT_ERROR_DEVICE_LOST"));
  EXPECT_TRUE(SameBytes(node.CopyOf(src, "ze:0").read(), node.bytes));
}

TEST(ZeDaemon, AShortageSaysWhoseMemoryRanOut) {
  const Served node;
  node.fake.FailAt("zeContextMakeMemoryResident", ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, 1);
  EXPECT_ERROR(node.client.allocate("ze:0", 1), "RESOURCE_EXHAUSTED", "the GPU's memory is full");
  node.fake.FailAt("zeMemAllocDevice", ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, 1);
  EXPECT_ERROR(node.client.allocate("ze:0", 1), "RESOURCE_EXHAUSTED", "short of host memory");
  EXPECT_EQ(node.fake.used_bytes(0), 0);
}

TEST(ZeDaemon, AGpuThatCannotShareMemorySaysSo) {
  const Served node({.shares_memory = false});
  EXPECT_ERROR(node.client.allocate("ze:0", 1), "UNIMPLEMENTED", "lacks dma-buf");
}

TEST(ZeDaemon, ADriverThatIsTooOldIsRefusedWithTheReleaseNeeded) {
  const Served node({.driver_version = kRelease2023 - 1});
  EXPECT_ERROR(node.client.allocate("ze:0", 1), "FAILED_PRECONDITION", "23.30.26918 or later");
}

TEST(ZeDaemon, AKernelsArgumentOnHostMemoryThatCannotBeMappedNamesTheCause) {
  const Served node({.driver_version = kRelease2023});
  const Client coder = connect({.dir = node.daemon.dir(), .kernels = true});
  const Module module = coder.load_module_file("ze:0", BuiltPath("tests/kernels/ze.module"));
  const Buffer words = coder.allocate("host:0", 64);
  const Queue queue = coder.queue("ze:0");
  queue.launch(module.kernel("survey"), {}, words);
  EXPECT_THAT(Outcome([&] { queue.synchronize(kPatience); }),
              HasSubstr("its driver lacks ZE_extension_external_memmap_sysmem"));
}

TEST(ZeDaemon, AClientMapsOnlyWhatItCanSeeAndUnderItsOwnNumbering) {
  const Served node;
  node.Holding("ze:0").publish("seen");
  node.Holding("ze:2").publish("hidden");
  EXPECT_EQ(InChild(node.fake,
                    [&] {
                      setenv("ZE_AFFINITY_MASK", "0,1", 1);
                      const Client own = node.daemon.Connect();
                      EXPECT_EQ(own.open_name("seen").map().ordinal(), 1);
                      EXPECT_ERROR(own.open_name("hidden").map(), "NOT_FOUND", "ZE_AFFINITY_MASK");
                    }),
            0);
  EXPECT_EQ(node.fake.count("zeMemFreeExt"), 1);
}

// ---- The backend itself, on both releases of the driver ----

// The first GPU, and a stream on it.
struct Opened : gpu::FirstDevice {
  Opened() : FirstDevice(backend::kZe) {}

  std::unique_ptr<Memory> NewMemory(uint64_t size) const { return gpu::NewMemory(*device, size); }
  void Finish() const { gpu::Finish(*stream); }

  Bytes Read(backend::Address from, const Shape& shape) const {
    const auto staging = Must(device->AllocateStaging(shape.dst_extent()));
    Must(stream->Copy({staging->address(), from, shape}));
    Finish();
    const auto* data = reinterpret_cast<const std::byte*>(staging->address());
    return {data, data + staging->size()};
  }

  std::unique_ptr<backend::Stream> stream = Must(device->CreateStream());
};

class ZeBackend : public ::testing::TestWithParam<int> {
 protected:
  void Run(const std::function<void(const Opened&)>& body) const {
    EXPECT_EQ(InChild(fake, [&] { body(Opened()); }), 0);
  }

  FakeZe fake{{.driver_version = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(Release, ZeBackend, ::testing::Values(kRelease2023, kRelease2026));

TEST_P(ZeBackend, ListsTilesAndTheGpusOfAllDriversInBusOrder) {
  Run([&](const Opened& gpu) {
    const auto devices = Must(gpu.backend->Enumerate());
    ASSERT_EQ(devices.size(), 3);
    EXPECT_EQ(devices[0].uuid, kFirstUuid);
    EXPECT_THAT(devices[0].peers, ElementsAre(kSecondUuid));
    EXPECT_EQ(devices[2].pci_address, "0000:cc:00.0");
    EXPECT_EQ(devices[2].total_bytes, 16 * kGiB);
    EXPECT_EQ(devices[2].bandwidth, 456'000'000'000);
    EXPECT_THAT(devices[2].peers, IsEmpty());
    EXPECT_EQ(fake.count("zeContextCreateEx"), 1);
  });
}

TEST_P(ZeBackend, TakesBackTheLeaveToTraceThatAContextGives) {
  Run([&](const Opened& gpu) {
    std::vector<uint64_t> contexts_when_cleared;
    on_set_ptracer = [&](unsigned long tracer) {
      if (tracer == 0) contexts_when_cleared.push_back(fake.count("zeContextCreateEx"));
    };
    Must(gpu.backend->Open(kSecondUuid));
    EXPECT_THAT(contexts_when_cleared, ElementsAre(2));
  });
}

TEST_P(ZeBackend, ClosesEveryDescriptorOnce) {
  Run([&](const Opened& gpu) {
    const size_t before = OpenDescriptors(getpid());
    {
      const posix::Fd fd = Must(gpu.device->Allocate(1));
      EXPECT_EQ(fcntl(fd.get(), F_GETFD), FD_CLOEXEC);
      EXPECT_EQ(OpenDescriptors(getpid()), before + 1);
      // It takes the number that an import has just set free, if any, so a second close shows.
      posix::Fd bystander;
      fake.HangAt("zeContextMakeMemoryResident", 1);
      std::jthread other([&] {
        Eventually([&] { return fake.hanging("zeContextMakeMemoryResident") == 1; });
        bystander = posix::Fd(dup(STDERR_FILENO));
        fake.Heal("zeContextMakeMemoryResident");
      });
      const auto memory = Must(gpu.device->Import(fd.get(), 1, true));
      other.join();
      EXPECT_EQ(fcntl(bystander.get(), F_GETFD), 0);
      EXPECT_EQ(gpu.Read(memory->address(), Shape::Contiguous(ze::kGranularity)),
                Filled(ze::kGranularity, 0));
    }
    EXPECT_EQ(OpenDescriptors(getpid()), before);
    EXPECT_EQ(fake.used_bytes(0), 0);
  });
}

TEST_P(ZeBackend, AnAllocationThatFailsAtAnyStepLeavesNothingBehind) {
  Run([&](const Opened& gpu) {
    for (const char* call :
         {"zeMemAllocDevice", "zeContextMakeMemoryResident", "zeCommandListCreateImmediate",
          "zeEventPoolCreate", "zeCommandListAppendMemoryFill", "zeEventCreate",
          "zeCommandListAppendBarrier", "zeMemGetAllocProperties"}) {
      fake.FailAt(call, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, 1);
      EXPECT_THAT(Outcome(gpu.device->Allocate(kSize).status()),
                  FailedWith("RESOURCE_EXHAUSTED", call));
      EXPECT_EQ(fake.used_bytes(0), 0) << call;
    }
  });
}

TEST_P(ZeBackend, ZeroesWhereNoKernelRunsAndAListMayBeginWithACopy) {
  Run([&](const Opened& gpu) {
    const auto memory = gpu.NewMemory(4);
    EXPECT_EQ(fake.count(fake::ze::kComputeCommands), 0);
    EXPECT_EQ(gpu.Read(memory->address(), Shape::Contiguous(4)), Bytes(4));
    EXPECT_EQ(fake.count(fake::ze::kComputeCommands), 1);
  });
}

TEST_P(ZeBackend, RefusesADescriptorThatIsNoDmaBufOrIsTooSmall) {
  Run([&](const Opened& gpu) {
    const posix::Fd small = Must(gpu.device->Allocate(1));
    const size_t before = OpenDescriptors(getpid());
    EXPECT_THAT(Outcome(gpu.device->Import(STDERR_FILENO, 1, true).status()),
                FailedWith("INVALID_ARGUMENT", "not a dma-buf"));
    EXPECT_THAT(Outcome(gpu.device->Import(small.get(), 64 * kGiB, true).status()),
                FailedWith("OUT_OF_RANGE", "the allocation ends sooner"));
    EXPECT_EQ(OpenDescriptors(getpid()), before);
  });
}

TEST_P(ZeBackend, CopiesRegionsThatSpanMoreThan32Bits) {
  Run([&](const Opened& gpu) {
    const auto memory = gpu.NewMemory(5 * kGiB + 1);
    for (uint8_t i = 0; i <= 5; ++i) Must(gpu.stream->Fill(memory->address() + i * kGiB, 1, i + 1));
    const auto gather = [&](uint64_t count, uint64_t stride) {
      const Bytes bytes = gpu.Read(memory->address(), {count, 1, 1, stride});
      return std::string(reinterpret_cast<const char*>(bytes.data()), count);
    };
    EXPECT_EQ(gather(6, kGiB), "\1\2\3\4\5\6");
    EXPECT_EQ(fake.count("zeCommandListAppendMemoryCopyRegion"), 3);
    EXPECT_EQ(gather(2, 5 * kGiB), "\1\6");
  });
}

TEST_P(ZeBackend, MapsHostMemoryForSeveralGpusOrSaysWhyNot) {
  Run([&](const Opened& gpu) {
    const acceld::gpu::FirstDevice host(backend::kHost);
    const auto memory = acceld::gpu::NewMemory(*host.device, 5);
    const auto second = Must(gpu.backend->Open(kSecondUuid));
    const auto elsewhere = second->Attach(*memory);
    if (GetParam() == kRelease2023) {
      EXPECT_THAT(Outcome(elsewhere.status()), FailedWith("UNIMPLEMENTED", "memmap_sysmem"));
      return;
    }
    Must(elsewhere.status());
    const auto mapped = Must(gpu.device->Attach(*memory));
    Must(gpu.stream->Fill(mapped->address(), 5, 'x'));
    gpu.Finish();
    EXPECT_EQ(std::string(reinterpret_cast<const char*>(memory->address()), 5), "xxxxx");
  });
}

TEST_P(ZeBackend, KeepsManyMarksInFlight) {
  Run([&](const Opened& gpu) {
    const auto memory = gpu.NewMemory(1);
    fake.HangAt(fake::kExecute);
    for (int i = 1; i <= 200; ++i) {
      Must(gpu.stream->Fill(memory->address(), 1, i));
      Must(gpu.stream->Mark());
    }
    EXPECT_EQ(Must(gpu.stream->Poll()).reached, 0);
    fake.Heal(fake::kExecute);
    EXPECT_EQ(gpu.Read(memory->address(), Shape::Contiguous(1)), Filled(1, 200));
  });
}

TEST_P(ZeBackend, PassesSharedBytesAndNullPointersAndRefusesTooLargeALaunch) {
  Run([&](const Opened& gpu) {
    const Bytes image = Kernels();
    const auto module = Must(gpu.device->Load({image, -1}));
    const auto reverse = Must(module->Find("reverse"));
    const auto mix = Must(module->Find("mix"));
    const auto memory = gpu.NewMemory(8);
    Must(gpu.stream->Fill(memory->address(), 4, 7));
    Must(gpu.stream->Run(
        LaunchOf(reverse, {.block = {2, 1, 1}, .shared_bytes = 8}, memory->address())));
    Must(gpu.stream->Run(LaunchOf(mix, {}, uint64_t{0}, uint64_t{0}, uint64_t{0}, uint32_t{0})));
    EXPECT_EQ(gpu.Read(memory->address() + 4, Shape::Contiguous(4)), Filled(4, 7));

    EXPECT_THAT(Outcome(reverse->Check({.block = {64, 32, 1}})),
                FailedWith("INVALID_ARGUMENT", "at most 1024"));
    EXPECT_THAT(Outcome(reverse->Check({.shared_bytes = 65537})),
                FailedWith("INVALID_ARGUMENT", "at most 65536"));
    EXPECT_THAT(Outcome(module->Find("absent").status()), FailedWith("NOT_FOUND", "\"absent\""));
  });
}

TEST_P(ZeBackend, AModuleThatDoesNotBuildComesWithItsLog) {
  Run([&](const Opened& gpu) {
    Bytes image = Kernels();
    image.at(24) = std::byte{10};  // The first capability becomes Float64.
    EXPECT_THAT(Outcome(gpu.device->Load({image, -1}).status()),
                FailedWith("INVALID_ARGUMENT", "the build log: error: this GPU has no doubles"));
  });
}

TEST(ZeReuse, ADriverThatWouldGiveTwoBuffersTheSameBytesIsStoppedOrRefused) {
  const FakeZe fake({.devices = 1});
  EXPECT_EQ(InChild(fake,
                    [] {
                      EXPECT_THAT(Outcome(Opened().device->Allocate(1).status()),
                                  FailedWith("FAILED_PRECONDITION", "could share bytes"));
                    }),
            0);
  EXPECT_EQ(InChild(fake,
                    [] {
                      ze::PrepareEnvironment();
                      const Opened gpu;
                      const auto first = gpu.NewMemory(1);
                      Must(gpu.stream->Fill(first->address(), 1, 9));
                      gpu.Finish();
                      gpu.NewMemory(1);
                      EXPECT_EQ(gpu.Read(first->address(), Shape::Contiguous(1)), Filled(1, 9));
                    }),
            0);
}

// ---- In a client's own context ----

// What an application has made on the first GPU.
struct Application {
  Application() {
    const ze_command_queue_desc_t queue{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                        .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t made = nullptr;
    Must(ZE_CALL(api, zeCommandListCreateImmediate, context->handle(), context->device(), &queue,
                 &made));
    list.reset(made);
  }

  void Copy(void* dst, const void* src, size_t size) const {
    Must(ZE_CALL(api, zeCommandListAppendMemoryCopy, list.get(), dst, src, size, nullptr, 0,
                 nullptr));
  }

  ze::Driver api = Must(ze::Driver::Open());
  std::unique_ptr<const ze::Context> context = Must(ze::Context::Open(api, kFirstUuid));
  ze::Allocator allocator = Must(ze::Allocator::Create(*context));
  std::unique_ptr<backend::NativeDevice> native =
      Must(ze::OpenNative(kFirstUuid, context->handle()));
  ze::Owned<ze_command_list_handle_t> list{nullptr, api.zeCommandListDestroy};
};

TEST_P(ZeBackend, AClientsListUsesAMappingOnlyAfterEachRelease) {
  Run([&](const Opened& gpu) {
    const Application app;
    const posix::Fd fd = Must(gpu.device->Allocate(1));
    const auto memory = Must(gpu.device->Import(fd.get(), 1, true));
    const auto mapping = Must(ze::Map(kFirstUuid, fd.get(), 1, app.context->handle()));
    const ze::Allocation seen = Must(app.allocator.AllocateHost(256));
    auto* bytes = static_cast<uint8_t*>(seen.get());
    const auto link = Must(app.native->Link(app.list.get()));
    // The second round uses the first one's events again.
    for (const uint64_t first : {1, 101}) {
      for (uint64_t i = first; i < first + 100; ++i) {
        Must(link->Hold(2 * i - 1));
        app.Copy(bytes + i, mapping->data(), 1);
        Must(link->Mark(2 * i));
      }
      for (uint64_t i = first; i < first + 100; ++i) {
        Must(gpu.stream->Fill(memory->address(), 1, i));
        gpu.Finish();
        ASSERT_EQ(link->Reached(), 2 * i - 2);
        link->Release(2 * i - 1);
        ASSERT_TRUE(Eventually([&] { return link->Reached() == 2 * i; }));
        ASSERT_EQ(bytes[i], i);
      }
    }
    EXPECT_LT(fake.count("zeEventCreate"), 210);
  });
}

TEST_P(ZeBackend, AClientSharesOnlyTheStartOfItsOwnAllocationOnThatGpu) {
  Run([&](const Opened& gpu) {
    const Application app;
    const ze::Allocation own = Must(app.allocator.Allocate(kMiB));
    const auto refusal = [&](const void* pointer, uint64_t size) {
      return Outcome(app.native->Share(pointer, size).status());
    };
    EXPECT_THAT(refusal(&app, 1), FailedWith("INVALID_ARGUMENT", "not of device memory"));
    EXPECT_THAT(refusal(static_cast<char*>(own.get()) + 8, 1),
                FailedWith("INVALID_ARGUMENT", "the start of an allocation"));
    EXPECT_THAT(refusal(own.get(), kMiB + 1), FailedWith("OUT_OF_RANGE", "ends sooner"));
    EXPECT_THAT(
        Outcome(
            Must(ze::OpenNative(kSecondUuid, app.context->handle()))->Share(own.get(), 1).status()),
        FailedWith("INVALID_ARGUMENT", "another GPU"));
    EXPECT_THAT(Outcome(ze::OpenNative(kFirstUuid, nullptr).status()),
                FailedWith("INVALID_ARGUMENT", "pass its handle"));
    const auto shared =
        Must(gpu.device->Import(Must(app.native->Share(own.get(), 4)).fd.get(), 4, true));
    EXPECT_EQ(gpu.Read(shared->address(), Shape::Contiguous(4)), Filled(4, fake::kDirt));
  });
}

// ---- SPIR-V ----

// A word for each parameter: its size, or * for a pointer.
std::string Describe(const Result<ze::Prototype>& prototype) {
  if (!prototype.ok()) return Outcome(prototype.status());
  std::string text;
  for (const Parameter& parameter : prototype->parameters) {
    text += parameter.kind == Parameter::Kind::kPointer ? "* " : Cat(parameter.bytes, ' ');
  }
  return prototype->local ? Cat(text, "local at ", *prototype->local) : text;
}

TEST(Spirv, TellsEachParametersKindAndSize) {
  const auto kernels = Must(ze::ReadSpirv(BuiltFile("tests/level_zero/signatures.spv")));
  EXPECT_EQ(Describe(kernels.at("values")), "1 16 16 24 9 96 ");
  EXPECT_EQ(Describe(kernels.at("pointers")), "* * local at 1");
  EXPECT_THAT(Describe(kernels.at("two_locals")), FailedWith("INVALID_ARGUMENT", "more than one"));
  EXPECT_THAT(Describe(kernels.at("picture")), FailedWith("INVALID_ARGUMENT", "an image"));
  EXPECT_EQ(Describe(Must(ze::ReadSpirv(Kernels())).at("echo")),
            Cat("* 1 2 4 8 4 ", sizeof(Wide), ' '));
}

TEST(Spirv, RefusesAModuleThatIsCutAnywhere) {
  const Bytes image = Kernels();
  for (size_t size = 4; size < image.size(); ++size) {
    ASSERT_THAT(Outcome(ze::ReadSpirv(std::span(image).first(size)).status()),
                FailedWith("INVALID_ARGUMENT", "truncated"))
        << size;
  }
  EXPECT_THAT(Outcome(ze::ReadSpirv(Filled(64, 'x')).status()),
              FailedWith("INVALID_ARGUMENT", "not SPIR-V"));
}

TEST(Spirv, ReadsOrRefusesAModuleWithAnyWordDamaged) {
  const Bytes whole = BuiltFile("tests/level_zero/signatures.spv");
  int refused = 0;
  for (size_t at = 0; at < whole.size(); at += 2) {
    for (const uint16_t junk : {0, 1, 0xffff}) {
      Bytes image = whole;
      std::memcpy(&image[at], &junk, sizeof junk);
      const Code code = ze::ReadSpirv(image).status().code();
      ASSERT_THAT(code, ::testing::AnyOf(Code::kOk, Code::kInvalidArgument));
      refused += code == Code::kOk ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 0);
}

// ---- The fake's own strictness ----

TEST(FakeZeDriver, ReordersWithoutABarrierAndReportsWhatTheSpecificationForbids) {
  FakeZe fake;
  const auto misuse = [] {
    const ze::Driver api = Must(ze::Driver::Open());
    const auto context = Must(ze::Context::Open(api, kFirstUuid));
    const auto other = Must(ze::Context::Open(api, kSecondUuid));
    const auto word = Must(Must(ze::Allocator::Create(*context)).AllocateHost(64));
    const auto foreign = Must(Must(ze::Allocator::Create(*other)).AllocateHost(64));
    EXPECT_EQ(api.zeDeviceGetProperties(context->device(), nullptr),
              ZE_RESULT_ERROR_INVALID_NULL_POINTER);  // From the validation layer.
    ze_device_properties_t untyped{};
    api.zeDeviceGetProperties(context->device(), &untyped);

    const ze_command_queue_desc_t queue{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                        .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    const ze_event_pool_desc_t events{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                      ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    const ze_event_desc_t first{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, ZE_EVENT_SCOPE_FLAG_HOST};
    ze_command_list_handle_t list = nullptr;
    ze_event_pool_handle_t pool = nullptr;
    ze_event_handle_t done = nullptr;
    api.zeCommandListCreateImmediate(context->handle(), context->device(), &queue, &list);
    api.zeEventPoolCreate(context->handle(), &events, 0, nullptr, &pool);
    api.zeEventCreate(pool, &first, &done);
    // In order, each fill would leave its own number in one byte.
    auto* bytes = static_cast<uint8_t*>(word.get());
    for (uint8_t i = 0; i < 64; ++i) {
      api.zeCommandListAppendMemoryFill(list, bytes + i, &i, 1, 64 - i, nullptr, 0, nullptr);
    }
    api.zeCommandListAppendMemoryCopy(list, bytes, foreign.get(), 1, nullptr, 0, nullptr);
    api.zeCommandListAppendBarrier(list, done, 0, nullptr);
    ASSERT_TRUE(Eventually([&] { return api.zeEventQueryStatus(done) == ZE_RESULT_SUCCESS; }));
    EXPECT_NE(std::adjacent_find(bytes, bytes + 64), bytes + 64);
    api.zeCommandListAppendBarrier(list, done, 0, nullptr);
    api.zeCommandListAppendMemoryCopy(list, bytes, bytes + 1, 1, nullptr, 0, nullptr);
    api.zeMemFree(context->handle(), bytes);
  };
  EXPECT_EQ(InChild(fake, misuse), 0);
  const std::string breaches = fake.TakeBreaches();
  for (const char* rule : {"wrong stype", "not of this context", "without a reset",
                           "unfinished work uses", "still holds objects"}) {
    EXPECT_THAT(breaches, HasSubstr(rule));
  }
}

}  // namespace
}  // namespace acceld::testing
