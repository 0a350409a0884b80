// The CUDA backend on the fake driver, in what a daemon cannot be steered into.
#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "backends/mapping.h"
#include "backends/registry.h"
#include "backends/vendors.h"
#include "tests/fakes/fake_cuda.h"
#include "tests/gpu/direct.h"
#include "tests/gpu/in_child.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

using backend::Memory;
using backend::Stream;

struct Node {
  std::unique_ptr<backend::Backend> backend;
  std::vector<std::unique_ptr<backend::Device>> devices;

  explicit Node(std::string_view vendor) : backend(Must(backend::Load(vendor, {}))) {
    for (const backend::DeviceInfo& info : Must(backend->Enumerate())) {
      devices.push_back(Must(backend->Open(info.uuid)));
    }
  }

  std::unique_ptr<Memory> NewMemory(int device, uint64_t size) const {
    return Must(devices[device]->Import(Must(devices[device]->Allocate(size)).get(), size, true));
  }
};

std::byte* Data(const Memory& host) { return reinterpret_cast<std::byte*>(host.address()); }

void Finish(Stream& stream) {
  const uint64_t mark = Must(stream.Mark());
  for (backend::Progress progress{}; progress.reached < mark;) {
    progress = Must(stream.Poll());
    if (!progress.worked) stream.Await(mark);
  }
}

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

}  // namespace
}  // namespace acceld::testing
