// The CUDA backend on the fake driver, in what a daemon cannot be steered into.
#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "backends/mapping.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/gpu/bare.h"
#include "tests/gpu/in_child.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using backend::Filling;
using backend::Memory;
using backend::Step;
using backend::Transfer;
using gpu::BareGpu;
using gpu::Bytes;
using gpu::Data;
using gpu::Finish;
using gpu::LaunchOf;
using ::testing::ElementsAre;

struct Node {
  std::unique_ptr<backend::Backend> backend;
  std::vector<std::unique_ptr<backend::Device>> devices;

  explicit Node(std::string_view vendor) : backend(Must(backend::Load(vendor, {}))) {
    for (const backend::DeviceInfo& info : Must(backend->Enumerate())) {
      devices.push_back(Must(backend->Open(info.uuid)));
    }
  }

  std::unique_ptr<Memory> NewMemory(int device, uint64_t size) const {
    return gpu::NewMemory(*devices[device], size);
  }
};

class CudaBackendTest : public ::testing::Test {
 protected:
  void Run(const std::function<void(const Node& cuda, const Node& host)>& body) {
    EXPECT_EQ(InChild(fake, [&] { body(Node(backend::kCuda), Node(backend::kHost)); }), 0);
  }

  FakeCuda fake;
};

TEST_F(CudaBackendTest, AllocationZeroesItsPaddingAndKeepsOnlyTheDescriptor) {
  Run([&](const Node& cuda, const Node&) {
    const uint64_t before = fake.used_bytes(0);
    {
      const posix::Fd fd = Must(cuda.devices[0]->Allocate(2 * kMiB + 1));
      EXPECT_EQ(fcntl(fd.get(), F_GETFD), FD_CLOEXEC);
      const auto whole = Must(cuda.devices[0]->Import(fd.get(), 4 * kMiB, false));
      EXPECT_TRUE(gpu::Direct().Read(Data(*whole), 4 * kMiB) == gpu::Bytes(4 * kMiB));
    }
    EXPECT_EQ(fake.used_bytes(0), before);
  });
}

TEST_F(CudaBackendTest, AnAllocationThatFailsAtAnyStepLeavesNothingBehind) {
  Run([&](const Node& cuda, const Node&) {
    const uint64_t before = fake.used_bytes(0);
    for (const char* call :
         {"cuMemCreate", "cuMemAddressReserve", "cuMemMap", "cuMemSetAccess", "cuStreamCreate",
          "cuMemsetD8Async", "cuEventCreate", "cuEventRecord", "cuMemExportToShareableHandle"}) {
      fake.FailAt(call, CUDA_ERROR_OUT_OF_MEMORY);
      EXPECT_THAT(Outcome(cuda.devices[0]->Allocate(1).status()),
                  FailedWith("RESOURCE_EXHAUSTED", call));
      fake.Heal(call);
      EXPECT_EQ(fake.used_bytes(0), before) << call;
    }
    EXPECT_EQ(fake.count("cuMemAddressFree"), fake.count("cuMemAddressReserve") - 1);
    EXPECT_EQ(cuda.devices[0]->Allocate(UINT64_MAX).status().code(), Code::kResourceExhausted);
  });
}

TEST_F(CudaBackendTest, ADescriptorThatIsNotWhatItIsSaidToBeIsAnInvalidArgument) {
  Run([&](const Node& cuda, const Node& host) {
    const auto expect_refusal = [&](backend::Device& owner, uint64_t size, const char* cause) {
      const posix::Fd fd = Must(owner.Allocate(2 * kMiB));
      EXPECT_THAT(Outcome(cuda.devices[0]->Import(fd.get(), size, true).status()),
                  FailedWith("INVALID_ARGUMENT", cause));
    };
    expect_refusal(*host.devices[0], 1, "not of this GPU's exported memory");
    expect_refusal(*cuda.devices[0], 2 * kMiB + 1, "size");
    expect_refusal(*cuda.devices[0], UINT64_MAX, "no GPU holds");
    expect_refusal(*cuda.devices[2], 1, "out of this GPU's reach");
    EXPECT_EQ(fake.count("cuMemAddressFree"), fake.count("cuMemAddressReserve"));
  });
}

TEST_F(CudaBackendTest, AStaleHandleIsAnInvalidArgumentUnlessTheContextIsLost) {
  Run([&](const Node& cuda, const Node&) {
    const auto open = [&] {
      return Outcome(cuda.devices[0]->ImportNative(Bytes(64), 0, 1).status());
    };
    EXPECT_THAT(open(), FailedWith("INVALID_ARGUMENT", "not of live memory"));
    fake.FailAt("cuIpcOpenMemHandle", CUDA_ERROR_UNKNOWN);
    EXPECT_THAT(open(), FailedWith("INVALID_ARGUMENT", "error 999"));
    fake.FailAt("cuStreamQuery", CUDA_ERROR_UNKNOWN);
    EXPECT_THAT(open(), FailedWith("ABORTED", "cuIpcOpenMemHandle"));
  });
}

TEST_F(CudaBackendTest, HostMemoryStaysPinnedUntilItsLastDeviceLetsGo) {
  Run([&](const Node& cuda, const Node& host) {
    const auto memory = host.NewMemory(0, 100);
    auto first = Must(cuda.devices[0]->Attach(*memory));
    auto second = Must(cuda.devices[2]->Attach(*memory));
    first.reset();
    const auto stream = Must(cuda.devices[2]->CreateStream());
    Must(stream->Fill(second->address(), 100, 7));
    Finish(*stream);
    EXPECT_EQ(Data(*memory)[99], std::byte{7});
    EXPECT_EQ(fake.count("cuMemHostRegister"), 1);
    EXPECT_EQ(fake.count("cuMemHostUnregister"), 0);
    second.reset();
    EXPECT_EQ(fake.count("cuMemHostUnregister"), 1);
  });
}

TEST_F(CudaBackendTest, AStreamStopsAskingForBatchesOnceRefused) {
  fake.FailAt("cuMemcpyBatchAsync", CUDA_ERROR_NOT_SUPPORTED);
  Run([&](const Node& cuda, const Node&) {
    const auto memory = cuda.NewMemory(0, 64);
    const auto stream = Must(cuda.devices[0]->CreateStream());
    const backend::Address at = memory->address();
    for (int round = 0; round < 3; ++round) {
      Must(stream->Copy({at + 1, at, Shape::Contiguous(1)}));
      Must(stream->Copy({at + 2, at, Shape::Contiguous(1)}));
      Finish(*stream);
    }
  });
  EXPECT_EQ(fake.count("cuMemcpyBatchAsync"), 1);
  EXPECT_EQ(fake.count("cuMemcpyAsync"), 6);
}

TEST_F(CudaBackendTest, ARefusedBatchOrPitchIsCopiedSinglyUnlessTheContextIsLost) {
  Run([&](const Node& cuda, const Node& host) {
    const auto memory = host.NewMemory(0, 16);
    const auto dst = Must(cuda.devices[0]->Attach(*memory));
    const auto src = cuda.NewMemory(0, 16);
    const auto stream = Must(cuda.devices[0]->CreateStream());
    const backend::Transfer transfer{
        dst->address(), src->address(), {.count = 4, .block = 1, .dst_stride = 4, .src_stride = 4}};
    for (const CUresult error : {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY}) {
      fake.FailAt("cuMemcpy2DAsync", error);
      fake.FailAt("cuMemcpyBatchAsync", error);
      Must(stream->Fill(src->address(), 16, error));
      Must(stream->Copy(transfer));
      Finish(*stream);
      for (int at = 0; at < 16; at += 4)
        EXPECT_EQ(Data(*memory)[at], static_cast<std::byte>(error));
    }
    fake.FailAt("cuMemcpyBatchAsync", CUDA_ERROR_ILLEGAL_ADDRESS);
    Must(stream->Copy(transfer));
    EXPECT_THAT(Outcome(stream->Mark().status()), FailedWith("ABORTED", "cuMemcpyBatchAsync"));
  });
}

TEST_F(CudaBackendTest, WorkThatTheDriverHasNoRoomForWaitsItsTurn) {
  constexpr uint64_t kBlocks = 20'000;
  Run([&](const Node& cuda, const Node& host) {
    const auto memory = host.NewMemory(0, kBlocks);
    const auto dst = Must(cuda.devices[0]->Attach(*memory));
    const auto src = cuda.NewMemory(0, 1);
    const auto stream = Must(cuda.devices[0]->CreateStream());
    const auto repeat = [&](uint8_t value) {
      Must(stream->Fill(src->address(), 1, value));
      Must(stream->Copy({dst->address(),
                         src->address(),
                         {.count = kBlocks, .block = 1, .dst_stride = 1, .src_stride = 0}}));
    };
    // The fake reports a breach if its queue overruns while the device is held.
    const auto expect_all_set_by = [&](uint8_t value, const std::function<void(uint8_t)>& submit) {
      fake.HangAt(fake::kExecute);
      submit(value);
      Must(stream->Mark());
      while (Must(stream->Poll()).worked) continue;
      fake.Heal(fake::kExecute);
      Finish(*stream);
      EXPECT_EQ(std::count(Data(*memory), Data(*memory) + kBlocks, std::byte{value}), kBlocks);
    };
    expect_all_set_by(1, repeat);
    fake.FailAt("cuMemcpyBatchAsync", CUDA_ERROR_INVALID_VALUE);
    expect_all_set_by(2, repeat);
    expect_all_set_by(3, [&](uint8_t value) {
      for (uint64_t at = 0; at < kBlocks; at += 10) {
        Must(stream->Fill(dst->address() + at, 10, value));
        Must(stream->Mark());
      }
    });
  });
}

TEST_F(CudaBackendTest, ClosingAMappingWaitsForTheClientsOwnWork) {
  Run([&](const Node& cuda, const Node&) {
    const posix::Fd fd = Must(cuda.devices[0]->Allocate(64));
    const gpu::Direct direct;
    auto mapping = Must(
        backend::MapDeviceMemory(backend::kCuda, direct.context().gpu().uuid, fd.get(), 64, true));
    fake.HangAt(fake::kExecute);
    CUDA_MUST(direct, cuMemsetD8Async, gpu::AddressOf(mapping->data()), 1, 64, direct.stream());
    const std::jthread closer([&] { mapping.reset(); });
    EXPECT_TRUE(Eventually([&] { return fake.count("cuCtxSynchronize") == 1; }));
    fake.Heal(fake::kExecute);
  });
}

TEST_F(CudaBackendTest, AwaitReturnsAtItsOwnMarkWhileLaterWorkHangs) {
  Run([&](const Node& cuda, const Node&) {
    const auto memory = cuda.NewMemory(0, 64);
    const auto stream = Must(cuda.devices[0]->CreateStream());
    Must(stream->Fill(memory->address(), 64, 1));
    fake.HangAt(fake::kExecute);
    const uint64_t first = Must(stream->Mark());

    // The waiter is held between choosing its event and waiting on it, while the event completes
    // and would be the next to be used again.
    fake.HangAt("cuEventSynchronize");
    std::thread waiter([&] { stream->Await(first); });
    EXPECT_TRUE(Eventually([&] { return fake.hanging("cuEventSynchronize") == 1; }));
    fake.Heal(fake::kExecute);
    EXPECT_TRUE(Eventually([&] { return Must(stream->Poll()).reached == first; }));
    fake.HangAt(fake::kExecute);
    Must(stream->Fill(memory->address(), 64, 2));
    Must(stream->Mark());
    fake.Heal("cuEventSynchronize");
    waiter.join();

    EXPECT_EQ(Must(stream->Poll()).reached, first);
    fake.Heal(fake::kExecute);
  });
}

TEST_F(CudaBackendTest, AwaitReturnsWhenTheDeviceFails) {
  Run([&](const Node& cuda, const Node&) {
    const auto memory = cuda.NewMemory(0, 64);
    const auto stream = Must(cuda.devices[0]->CreateStream());
    fake.HangAt(fake::kExecute, 1);
    Must(stream->Fill(memory->address(), 64, 1));
    Must(stream->Fill(memory->address(), 64, 2));
    const uint64_t mark = Must(stream->Mark());
    EXPECT_TRUE(Eventually([&] { return fake.hanging(fake::kExecute) == 1; }));
    fake.FailAt(fake::kExecute, CUDA_ERROR_ECC_UNCORRECTABLE);
    stream->Await(mark);
    EXPECT_THAT(Outcome(stream->Poll().status()), FailedWith("ABORTED", "ECC_UNCORRECTABLE"));
  });
}

TEST(CudaBackend, DevicesKeepTheOrderOfTheBus) {
  const FakeCuda fake;
  EXPECT_EQ(InChild(fake,
                    [] {
                      setenv("CUDA_VISIBLE_DEVICES", "2,0", 1);
                      const auto devices = Must(Node(backend::kCuda).backend->Enumerate());
                      ASSERT_EQ(devices.size(), 2);
                      EXPECT_EQ(devices[0].pci_address, "0000:a0:00.0");
                      EXPECT_EQ(devices[1].pci_address, "0000:a2:00.0");
                    }),
            0);
}

TEST_F(CudaBackendTest, DevicesTellTheirBandwidthAndPeers) {
  Run([](const Node& cuda, const Node&) {
    const auto devices = Must(cuda.backend->Enumerate());
    EXPECT_EQ(devices[0].bandwidth, 2'048'000'000'000);
    EXPECT_THAT(devices[0].peers, ElementsAre(devices[1].uuid));
    EXPECT_THAT(devices[2].peers, ElementsAre());
  });
}

// ---- Modules, kernels and graphs ----

constexpr std::string_view kHeader = ".version 8.0\n.target sm_90\n.address_size 64\n";

std::vector<uint32_t> SizesOf(const backend::Kernel& kernel) {
  std::vector<uint32_t> sizes;
  for (const Parameter& parameter : kernel.signature().value()) sizes.push_back(parameter.bytes);
  return sizes;
}

void OnBareGpu(const FakeCuda& fake, const std::function<void(const BareGpu&)>& body) {
  EXPECT_EQ(InChild(fake, [&] { body(BareGpu()); }), 0);
}

TEST_F(CudaBackendTest, EveryKindOfImageTellsItsKernelsParameters) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    std::string from_windows = "\xef\xbb\xbf";
    for (const char c : gpu.image) from_windows += c == '\n' ? "\r\n" : std::string(1, c);
    for (const std::string& image :
         {gpu.image, from_windows, gpu.image + '\0', gpu::KernelsImage("cuda.sm_90.cubin"),
          gpu::KernelsImage("cuda.fatbin")}) {
      const auto module = Must(gpu.Load(image));
      EXPECT_THAT(SizesOf(*Must(module->Find("echo"))), ElementsAre(8, 1, 2, 4, 8, 4, 104));
      EXPECT_THAT(SizesOf(*Must(module->Find("nothing"))), ElementsAre());
    }
  });
  EXPECT_EQ(fake.count("cuFuncLoad"), 10);
}

TEST_F(CudaBackendTest, NoPrefixOfACubinOrAFatbinReachesTheDriver) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    for (const char* file : {"cuda.sm_90.cubin", "cuda.sm_120.cubin", "cuda.fatbin"}) {
      const std::string image = gpu::KernelsImage(file);
      for (size_t size = 1; size < image.size(); size += size < 100 ? 1 : 97) {
        ASSERT_THAT(Outcome(gpu.Load({image.data(), size}).status()),
                    FailedWith("INVALID_ARGUMENT", "truncated"))
            << file << ' ' << size;
      }
      EXPECT_FALSE(gpu.Load({image.data(), image.size() - 1}).ok());
    }
    std::string overlong_part = gpu::KernelsImage("cuda.fatbin");
    overlong_part[16 + 11] = 1;
    EXPECT_THAT(Outcome(gpu.Load(overlong_part).status()),
                FailedWith("INVALID_ARGUMENT", "truncated"));
    std::string endless = gpu::KernelsImage("cuda.fatbin");
    endless.replace(16, 16, 16, '\0');
    EXPECT_THAT(Outcome(gpu.Load(endless).status()), FailedWith("INVALID_ARGUMENT", "damaged"));
  });
  EXPECT_EQ(fake.count("cuModuleLoadDataEx"), 1);
}

TEST_F(CudaBackendTest, AnImageThatIsNotForTheGpuSaysWhy) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    const auto expect_refusal = [&](const std::string& image, const char* cause) {
      EXPECT_THAT(Outcome(gpu.Load(image).status()), FailedWith("INVALID_ARGUMENT", cause));
    };
    expect_refusal(gpu::KernelsImage("host.module"), "not a cubin");
    expect_refusal(gpu::KernelsImage("cuda.sm_80.cubin"), "build the module for this GPU");
    expect_refusal("__global__ void f() {}", "not PTX");
    expect_refusal(Cat(kHeader, '\0', "more"), "not PTX");
    expect_refusal(".version 99.0", "update the driver");
    expect_refusal(Cat(kHeader, "\x1b"), "line 4: unexpected '\\x1b'; assembly ended");
  });
}

TEST_F(CudaBackendTest, KernelsGoByTheirNamesInTheModule) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    const std::string image = Cat(kHeader, ".visible .entry _Z7nothingv() { ret; }");
    const auto module = Must(gpu.Load(image));
    const auto kernel = Must(module->Find("_Z7nothingv"));
    Must(gpu.stream->Run(LaunchOf(kernel, {})));
    Finish(*gpu.stream);
    EXPECT_THAT(Outcome(module->Find("nothing").status()), FailedWith("NOT_FOUND", "mangled"));
    EXPECT_EQ(module->Find(Cat("_Z7nothingv", '\0', "x")).status().code(), Code::kNotFound);
  });
  EXPECT_EQ(fake.count(fake::kKernelsRun), 1);
}

TEST_F(CudaBackendTest, AGeometryIsCheckedAgainstTheDeviceAndTheFunction) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    const std::string image = Cat(kHeader, R"(.visible .entry nothing() .maxntid 256, 1, 1
        .reqnctapercluster 2, 1, 1 { .shared .align 4 .b8 own[1024]; ret; })");
    const auto module = Must(gpu.Load(image));
    const auto kernel = Must(module->Find("nothing"));
    const auto expect_refusal = [&](const Geometry& geometry, const char* cause) {
      EXPECT_THAT(Outcome(kernel->Check(geometry)), FailedWith("INVALID_ARGUMENT", cause));
    };
    expect_refusal({{3, 1, 1}}, "a multiple of 2");
    expect_refusal({{2, 65536, 1}}, "grid's y extent is 65536");
    expect_refusal({{2, 1, 1}, {1, 1, 65}}, "block's z extent is 65");
    expect_refusal({{2, 1, 1}, {16, 17, 1}}, "at most 256");
    expect_refusal({{2, 1, 1}, {1, 1, 1}, 226 * kKiB + 1}, "at most 231424");
    Must(gpu.stream->Run(LaunchOf(kernel, {{2, 1, 1}, {16, 16, 1}, 226 * kKiB})));
    Finish(*gpu.stream);
  });
}

TEST_F(CudaBackendTest, ABlockThatOnlyTheDriverCanRefuseIsAnInvalidArgument) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    const std::string image = Cat(kHeader, ".visible .entry nothing() .reqntid 128 { ret; }");
    const auto module = Must(gpu.Load(image));
    const auto kernel = Must(module->Find("nothing"));
    Must(gpu.stream->Run(LaunchOf(kernel, {})));
    EXPECT_THAT(Outcome(gpu.stream->Mark().status()),
                FailedWith("INVALID_ARGUMENT", "another block"));
  });
}

TEST(CudaBackend, AnOlderDriverRunsKernelsWithoutTellingTheirParameters) {
  const FakeCuda fake({.driver_version = 12000});
  EXPECT_EQ(
      InChild(
          fake,
          [] {
            const Node cuda(backend::kCuda);
            const std::string image = Cat(kHeader, ".entry nothing() { ret; }");
            const auto module = Must(cuda.devices[0]->Load({std::as_bytes(std::span(image)), -1}));
            const auto kernel = Must(module->Find("nothing"));
            EXPECT_FALSE(kernel->signature().has_value());
            const auto stream = Must(cuda.devices[0]->CreateStream());
            Must(stream->Run(LaunchOf(kernel, {})));
            Finish(*stream);
          }),
      0);
  EXPECT_EQ(fake.count(fake::kKernelsRun), 1);
}

TEST(CudaBackend, AGraphAdmitsWhatOneShortNodeCanDo) {
  OnBareGpu(FakeCuda({.max_pitch = 100}), [](const BareGpu& gpu) {
    const uint64_t piece = gpu.device.piece_bytes();
    const auto admits = [&](const Shape& shape) {
      return gpu.device.Admits(Transfer{0, 0, shape});
    };
    EXPECT_TRUE(admits(Shape::Contiguous(piece)));
    EXPECT_FALSE(admits(Shape::Contiguous(piece + 1)));
    EXPECT_TRUE(admits({2, 1000, 1000, 1000}));
    EXPECT_TRUE(admits({2, 4, 100, 4}));
    EXPECT_FALSE(admits({2, 4, 101, 4}));
    EXPECT_FALSE(admits({2, 4, 8, 3}));
    EXPECT_TRUE(gpu.device.Admits(Filling{0, piece, 0}));
    EXPECT_FALSE(gpu.device.Admits(Filling{0, piece + 1, 0}));
    EXPECT_EQ(gpu.device.Build(std::vector<Step>(1025)).status().code(), Code::kResourceExhausted);
  });
}

TEST_F(CudaBackendTest, AGraphKeepsItsEdgesAndTakesTheUpdatesThatCudaAllows) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    const auto mix = gpu.Find("mix");
    const auto memory = gpu::NewMemory(gpu.device, 64);
    const backend::Address at = memory->address();
    const Transfer pitched{
        gpu.At(0), at, {.count = 2, .block = 4, .dst_stride = 4, .src_stride = 8}};
    const auto mixing = [&](uint32_t salt) {
      return LaunchOf(mix, {}, at, at + 32, uint64_t{16}, salt);
    };
    const auto graph = Must(
        gpu.device.Build(std::vector<Step>{{Filling{at, 16, 1}},
                                           {Transfer{at + 32, gpu.At(100), Shape::Contiguous(16)}},
                                           {{}, {0, 1}},
                                           {mixing(3), {2}},
                                           {pitched, {3}}}));
    EXPECT_EQ(fake.count("cuGraphUpload"), 1);
    const auto expect_result = [&](uint8_t filling, uint8_t source, uint32_t salt) {
      Bytes mixed(16, std::byte{filling});
      gpu::Mix(mixed, Bytes(16, std::byte{source}), salt);
      mixed.erase(mixed.begin() + 4, mixed.begin() + 8);
      mixed.resize(8);
      for (int replay = 0; replay < 20; ++replay) {
        gpu.Replay(*graph);
        ASSERT_EQ(gpu.Read(0, 8), mixed);
      }
    };
    expect_result(1, 0, 3);

    std::fill_n(Data(*gpu.host) + 200, 16, std::byte{9});
    Must(graph->Update(0, Filling{at, 16, 2}));
    Must(graph->Update(1, Transfer{at + 32, gpu.At(200), Shape::Contiguous(16)}));
    Must(graph->Update(2, {}));
    Must(graph->Update(3, mixing(4)));
    expect_result(2, 9, 4);

    EXPECT_FALSE(graph->Update(4, pitched).ok());
    EXPECT_FALSE(graph->Update(1, pitched).ok());
    EXPECT_FALSE(graph->Update(0, {}).ok());
    EXPECT_FALSE(graph->Update(1, Transfer{at + 32, at, Shape::Contiguous(16)}).ok());
  });
}

TEST_F(CudaBackendTest, ABuildThatFailsAtAnyStepLeavesNothingBehind) {
  OnBareGpu(fake, [&](const BareGpu& gpu) {
    for (const char* call : {"cuGraphCreate", "cuGraphAddEmptyNode", "cuGraphInstantiateWithFlags",
                             "cuStreamCreate", "cuGraphUpload"}) {
      fake.FailAt(call, CUDA_ERROR_OUT_OF_MEMORY, 1);
      EXPECT_THAT(Outcome(gpu.device.Build(std::vector<Step>(1)).status()),
                  FailedWith("RESOURCE_EXHAUSTED", call));
    }
  });
  EXPECT_EQ(fake.count("cuGraphDestroy"), 4);
  EXPECT_EQ(fake.count("cuGraphExecDestroy"), 2);
}

}  // namespace
}  // namespace acceld::testing
