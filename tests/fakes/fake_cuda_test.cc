// The fake driver is as strict as it claims. Otherwise the tests that run on it would prove little.
#include "tests/fakes/fake_cuda.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>
#include <set>

#include "backends/gpu/memory.h"
#include "tests/fakes/core/vram.h"
#include "tests/gpu/bare.h"
#include "tests/gpu/in_child.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using backend::gpu::Allocation;
using gpu::AddressOf;
using gpu::Bytes;
using gpu::Direct;
using ::testing::HasSubstr;

class FakeCudaTest : public ::testing::Test {
 protected:
  int Run(const std::function<void(const Direct&)>& body) {
    return InChild(fake, [&] { body(Direct()); });
  }

  // What was reported of the call that `body` returns the result of, which must have failed.
  std::string BreachBy(const std::function<CUresult(const Direct&)>& body) {
    EXPECT_EQ(Run([&](const Direct& cuda) { EXPECT_NE(body(cuda), CUDA_SUCCESS); }), 0);
    return fake.TakeBreaches();
  }

  FakeCuda fake;
};

TEST_F(FakeCudaTest, TheCpuFaultsOnADevicePointer) {
  EXPECT_EQ(Run([](const Direct& cuda) {
              prctl(PR_SET_DUMPABLE, 0);
              std::signal(SIGSEGV, SIG_DFL);
              const auto memory = cuda.AllocateOnDevice(1);
              *static_cast<volatile std::byte*>(memory.get()) = std::byte{1};
            }),
            128 + SIGSEGV);
}

TEST_F(FakeCudaTest, FreshMemoryIsDirty) {
  EXPECT_EQ(Run([](const Direct& cuda) {
              const auto memory = cuda.AllocateOnDevice(6 * kMiB);
              EXPECT_EQ(cuda.Read(memory.get(), 64), Bytes(64, std::byte{fake::kDirt}));
              EXPECT_EQ(cuda.Read(memory.get() + 6 * kMiB - 1, 1)[0], std::byte{fake::kDirt});
            }),
            0);
}

TEST_F(FakeCudaTest, WorkRunsAfterTheCallAndPinsItsMemoryUntilThen) {
  fake.HangAt(fake::kExecute);
  EXPECT_EQ(Run([&](const Direct& cuda) {
              const auto host = cuda.AllocatePinned(64);
              const auto device = cuda.AllocateOnDevice(64);
              const auto fill = [&](uint8_t value) {
                CUDA_MUST(cuda, cuMemsetD8Async, AddressOf(device.get()), value, 64, cuda.stream());
              };
              fill(1);
              cuda.Copy(host.get(), device.get(), 64);
              ASSERT_TRUE(Eventually([&] { return fake.hanging(fake::kExecute) == 1; }));
              EXPECT_EQ(*host, std::byte{0});
              EXPECT_NE(cuda.cuMemHostUnregister(host.get()), CUDA_SUCCESS);
              fill(2);
              fake.Heal(fake::kExecute);
              cuda.Synchronize();
              EXPECT_EQ(*host, std::byte{1});
            }),
            0);
  EXPECT_THAT(fake.TakeBreaches(), HasSubstr("unfinished work"));
}

TEST(FakeCuda, OverrunningAStreamsQueueIsABreach) {
  for (const fake::Machine& machine : {fake::Machine{.queue_calls = 2}, {.queue_copies = 2}}) {
    FakeCuda fake(machine);
    for (const int copies : {2, 3}) {
      fake.HangAt(fake::kExecute);
      EXPECT_EQ(InChild(fake,
                        [&] {
                          const Direct cuda;
                          const auto memory = cuda.AllocateOnDevice(2);
                          for (int i = 0; i < copies; ++i)
                            cuda.Copy(memory.get() + 1, memory.get(), 1);
                          fake.Heal(fake::kExecute);
                          cuda.Synchronize();
                        }),
                0);
      EXPECT_EQ(fake.TakeBreaches().find("queue is full") != std::string::npos, copies == 3);
    }
  }
}

TEST_F(FakeCudaTest, DependentCopiesInABatchAreABreach) {
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                const auto memory = cuda.AllocateOnDevice(4096);
                const CUdeviceptr base = AddressOf(memory.get());
                std::array<CUdeviceptr, 2> dsts = {base + 100, base + 300};
                std::array<CUdeviceptr, 2> srcs = {base, base + 109};
                std::array<size_t, 2> sizes = {10, 10};
                CUmemcpyAttributes attributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
                size_t first = 0;
                return cuda.copy_batch(dsts.data(), srcs.data(), sizes.data(), 2, &attributes,
                                       &first, 1, cuda.stream());
              }),
              HasSubstr("also reads or writes"));
}

TEST_F(FakeCudaTest, MisusedMemoryIsABreach) {
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                const CUmemAllocationProp properties = cuda.context().gpu().MemoryProperties();
                CUmemGenericAllocationHandle handle = 0;
                return cuda.cuMemCreate(&handle, 4096, &properties, 0);
              }),
              HasSubstr("granularity"));
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                const auto memory = cuda.AllocateOnDevice(2 * kMiB);
                return cuda.cuMemsetD8Async(AddressOf(memory.get()) + 1, 0, 2 * kMiB,
                                            cuda.stream());
              }),
              HasSubstr("outside its mapping"));
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                return cuda.cuMemHostRegister(page, 4096, CU_MEMHOSTREGISTER_DEVICEMAP);
              }),
              HasSubstr("read-only"));
}

TEST_F(FakeCudaTest, StaleHandlesAndMissingContextsAreBreaches) {
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                CUevent event = nullptr;
                CUDA_MUST(cuda, cuEventCreate, &event, 0);
                CUDA_MUST(cuda, cuEventDestroy, event);
                return cuda.cuEventQuery(event);
              }),
              HasSubstr("destroyed"));
  EXPECT_THAT(BreachBy([](const Direct& cuda) {
                CUcontext context = nullptr;
                CUstream stream = nullptr;
                CUDA_MUST(cuda, cuCtxPopCurrent, &context);
                const CUresult result = cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
                CUDA_MUST(cuda, cuCtxPushCurrent, context);
                return result;
              }),
              HasSubstr("no context is current"));
}

TEST_F(FakeCudaTest, AKernelFaultsWhereItsDeviceHasNoAccess) {
  const auto fault_of = [&](const std::function<uint64_t(const gpu::BareGpu&)>& target) {
    return InChild(fake, [&] {
      const gpu::BareGpu gpu;
      const auto mix = gpu.Find("mix");
      Must(gpu.stream->Run(gpu::LaunchOf(mix, {}, target(gpu), gpu.At(0), uint64_t{2}, 0)));
      gpu::Finish(*gpu.stream);
    });
  };
  EXPECT_EQ(fault_of([](const gpu::BareGpu& gpu) { return gpu.At(gpu.kHostBytes - 2); }), 0);
  EXPECT_EQ(fault_of([](const gpu::BareGpu& gpu) { return gpu.At(gpu.kHostBytes - 1); }), 1);
  EXPECT_EQ(fault_of([](const gpu::BareGpu& gpu) { return gpu.host->address(); }), 1);
  EXPECT_EQ(fault_of([](const gpu::BareGpu&) { return 0; }), 1);
}

TEST_F(FakeCudaTest, AMissingEdgeShowsAndSoDoesUnmappedMemory) {
  EXPECT_EQ(InChild(fake,
                    [] {
                      const gpu::BareGpu gpu;
                      auto memory = gpu::NewMemory(gpu.device, 1);
                      const auto graph = Must(gpu.device.Build(
                          std::vector<backend::Step>{{backend::Filling{gpu.At(0), 1, 1}},
                                                     {backend::Filling{gpu.At(0), 1, 2}},
                                                     {backend::Filling{memory->address(), 1, 3}}}));
                      std::set<uint32_t> seen;
                      for (int replay = 0; replay < 30; ++replay) {
                        gpu.Replay(*graph);
                        seen.insert(gpu.Word(0));
                      }
                      EXPECT_THAT(seen, ::testing::ElementsAre(1, 2));
                      memory.reset();
                      memory = gpu::NewMemory(gpu.device, 1);
                      EXPECT_ANY_THROW(gpu.Replay(*graph));
                    }),
            0);
  EXPECT_THAT(fake.TakeBreaches(), HasSubstr("has been unmapped"));
}

TEST_F(FakeCudaTest, ALaunchBeyondTheFunctionsLimitsIsABreach) {
  const auto launch = [](unsigned threads, unsigned shared_bytes) {
    return [=](const Direct& cuda) {
      return cuda.cuLaunchKernel(gpu::Kernels(cuda).Function("nothing"), 1, 1, 1, threads, 2, 1,
                                 shared_bytes, cuda.stream(), nullptr, nullptr);
    };
  };
  EXPECT_THAT(BreachBy(launch(513, 0)), HasSubstr("too many threads"));
  EXPECT_THAT(BreachBy(launch(1, 48 * kKiB + 1)), HasSubstr("shared memory"));
}

TEST(FakeCuda, ALinkCarriesOneCopyAtATimeAtItsBandwidth) {
  const auto board = std::make_unique<fake::Board>(fake::Machine{.bandwidths = {1000, 1000}}, 0);
  const auto first = board->Book(0, fake::Route::kHostToDevice, 1'000'000);
  EXPECT_EQ(board->Book(0, fake::Route::kHostToDevice, 500),
            first + std::chrono::milliseconds(500));
  EXPECT_LT(board->Book(0, fake::Route::kDeviceToHost, 500), first);
  EXPECT_LT(board->Book(1, fake::Route::kHostToDevice, 500), first);
}

TEST_F(FakeCudaTest, MemoryIsInUseUntilItsLastDescriptorCloses) {
  EXPECT_EQ(Run([&](const Direct& cuda) {
              const uint64_t before = fake.used_bytes(0);
              posix::Fd fd = Must(Must(Allocation::Create(cuda.context(), 10 * kGiB)).Export());
              EXPECT_EQ(fake.used_bytes(0), before + 10 * kGiB);
              EXPECT_THAT(Outcome(Allocation::Create(cuda.context(), 10 * kGiB).status()),
                          FailedWith("RESOURCE_EXHAUSTED", "CUDA_ERROR_OUT_OF_MEMORY"));
              fd = {};
              EXPECT_EQ(Outcome(Allocation::Create(cuda.context(), 10 * kGiB).status()), "OK");
            }),
            0);
  EXPECT_EQ(fake.used_bytes(0), 0);
}

TEST_F(FakeCudaTest, VisibleDevicesAreRenumberedUpToTheFirstBadEntry) {
  EXPECT_EQ(InChild(fake,
                    [] {
                      setenv("CUDA_VISIBLE_DEVICES", "2,GPU-a0a0,7,1", 1);
                      const auto gpus = Must(backend::cuda::VisibleGpus(Direct()));
                      ASSERT_EQ(gpus.size(), 2);
                      EXPECT_EQ(gpus[0].uuid, "GPU-a2a2a2a2-a2a2-a2a2-a2a2-a2a2a2a2a2a2");
                      EXPECT_EQ(gpus[1].uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0");
                    }),
            0);
}

}  // namespace
}  // namespace acceld::testing
