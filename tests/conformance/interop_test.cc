// A client's private memory, and what it has made with the vendor's own API.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "proto/base/limits.h"
#include "proto/posix/memory.h"
#include "tests/conformance/application.h"

namespace acceld::testing {
namespace {

using namespace std::chrono_literals;

TEST_P(Conformance, PrivateCopiesOfAnySizeRunInQueueOrder) {
  for (const size_t size :
       {size_t{0}, size_t{1}, size_t{1000}, 256 * kKiB, 256 * kKiB + 1, 20 * kMiB + 3, kMiB}) {
    const Bytes data = RandomBytes(size, size);
    const Buffer first = client.allocate(device, size + 5);
    const Buffer second = client.allocate(device, size);
    Bytes between(size);
    Bytes back(size);
    queue.write(first.view(5, size), data);
    queue.read(first.view(5, size), between);
    queue.fill(first, 1);
    queue.write(second, between);
    queue.copy(first.view(0, size), second);
    queue.read(first, back);
    queue.synchronize();
    EXPECT_TRUE(SameBytes(back, data)) << size;
  }
}

TEST_P(Conformance, ManyShortPrivateWritesAllArrive) {
  constexpr size_t kEach = 1000;
  const Bytes data = RandomBytes(1000 * kEach, 1);
  const Buffer buffer = client.allocate(device, data.size());
  for (size_t at = 0; at < data.size(); at += kEach) {
    queue.write(buffer.view(at, kEach), std::span(data).subspan(at, kEach));
  }
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), data));
}

TEST_P(Conformance, PrivateCopyBehindAWaitReadsLateAndHoldsUpNoOtherQueue) {
  const Timeline gate = client.timeline();
  const Buffer buffer = client.allocate(device, 24 * kMiB);
  const uint64_t used = UsedBytes(client);
  Bytes late = Filled(buffer.size(), 1);
  queue.wait(gate, 1);
  queue.write(buffer, std::span(late).first(8));
  for (int i = 0; i < 3; ++i)
    queue.write(buffer.view(8, late.size() - 8), std::span(late).subspan(8));
  EXPECT_LE(UsedBytes(client) - used, 2 * limits::kStagingBytes);

  const Queue other = client.queue(device);
  other.fill(buffer, 2);
  other.read(buffer, late);
  other.fill(buffer, 3);
  other.synchronize();
  EXPECT_FALSE(queue.query());
  gate.signal(1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(late.size(), 2)));
}

constexpr uint64_t kSize = 2 * kMiB;

TEST_P(NativeConformance, OrdinalsAreThoseOfTheCallersOwnProcess) {
  if (driver() == nullptr) GTEST_SKIP() << "it needs three devices in a known order";
  Process child([&](const Line& parent) {
    driver()->Enter();
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
      setenv(name, "2", 1);
    }
    const Client own = daemon->Connect();
    parent.Say(own.native_device(vendor(), 0));
    parent.Say(Outcome([&] { own.native_device(vendor(), 1); }));
  });
  EXPECT_EQ(child.Hear(), vendor() + ":2");
  EXPECT_THAT(child.Hear(), FailedWith("OUT_OF_RANGE", "sees 1 device"));
  EXPECT_ERROR(client.native_device("host", 0), "INVALID_ARGUMENT", "no driver");
}

TEST_P(NativeConformance, RegisteredPointerIsFoundAndServesTheOwnersQueues) {
  Run([&](Inside& in) {
    std::byte* const memory = in.app.Allocate(kSize);
    const uint64_t offset = takes_descriptors_only() ? 0 : 512;
    Buffer tensor = in.client.register_pointer(device, memory + offset, 1000, in.app.context());
    const PointerInfo info = in.client.find(memory + offset + 999).value();
    EXPECT_EQ(info.buffer_id, tensor.id());
    EXPECT_EQ(info.device, device);

    const Bytes data = RandomBytes(1000, 1);
    tensor.write(data);
    const Buffer out = in.client.allocate(device, 1000);
    const Mapping mapping = in.Map(out);
    EXPECT_EQ(in.client.find(mapping.data()).value().buffer_id, out.id());
    in.app.Copy(mapping.data(), memory + offset, 1000);
    in.stream.synchronize();
    EXPECT_TRUE(SameBytes(out.read(), data));

    // The same allocation again, and to another device.
    Buffer whole = in.client.register_pointer(device, memory, kSize, in.app.context());
    tensor.close();
    const Buffer far = in.client.allocate(devices[1], 1000);
    const Queue own = in.client.queue(devices[1]);
    own.copy(far, whole.view(offset, 1000));
    own.synchronize();
    EXPECT_TRUE(SameBytes(far.read(), data));

    EXPECT_ERROR(whole.publish("name"), "FAILED_PRECONDITION", "ends with its owner");
    if (!takes_descriptors_only()) {
      EXPECT_ERROR(whole.export_token(), "FAILED_PRECONDITION", "only its owner's queues");
    }
    whole.close();
    EXPECT_FALSE(in.client.find(memory + offset));
    in.app.Free(memory);
  });
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
}

TEST_P(NativeConformance, WrongPointersAndDescriptorsAreRefused) {
  Run([&](Inside& in) {
    std::byte* const memory = in.app.Allocate(kSize);
    const auto pointer = [&](const Client& by, const std::string& on, void* at, uint64_t size) {
      return Outcome([&] { by.register_pointer(on, at, size, in.app.context()); });
    };
    const auto refused = FailedWith("INVALID_ARGUMENT", "cannot register");
    const auto too_long = ::testing::AnyOf(refused, FailedWith("OUT_OF_RANGE", "cannot register"));
    Bytes plain(100);
    EXPECT_THAT(pointer(in.client, device, plain.data(), 100), refused);
    EXPECT_THAT(pointer(in.client, device, memory, 0), refused);
    EXPECT_THAT(pointer(in.client, device, memory, kSize + 1), too_long);
    EXPECT_THAT(pointer(in.client, device, memory + 1, UINT64_MAX), too_long);
    if (driver() != nullptr) {
      EXPECT_THAT(pointer(in.client, devices[1], memory, 1), refused);
    }
    if (!takes_descriptors_only()) {
      EXPECT_THAT(pointer(daemon->Connect(), device, memory, 1),
                  FailedWith("FAILED_PRECONDITION", "connect with `kernels`"));
    }

    const auto descriptor = [&](const posix::Fd& fd, uint64_t size) {
      return Outcome([&] { in.client.register_fd(device, fd.get(), size); });
    };
    EXPECT_THAT(descriptor(in.app.NewDescriptor(kSize), 4 * kSize), too_long);
    EXPECT_THAT(descriptor(Must(posix::CreateSharedMemory("own", kSize)), kSize), refused);
    EXPECT_THAT(descriptor(posix::Fd(open("/dev/null", O_RDWR)), kSize), refused);
    EXPECT_EQ(descriptor(in.app.NewDescriptor(kSize), kSize), "OK");
  });
  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
}

TEST_P(NativeConformance, RegisteredDescriptorIsSharedUntilItsOwnerDies) {
  Process owner = Start([&](Inside& in) {
    const Buffer buffer = in.client.register_fd(device, in.app.NewDescriptor(kSize).get(), kSize);
    buffer.write(RandomBytes(kSize, 1));
    in.parent.Say(buffer.export_token());
    in.parent.Hear();
  });
  const Buffer borrowed = client.open(owner.Hear());
  EXPECT_EQ(UsedBytes(client, borrowed.device()), kSize);
  EXPECT_TRUE(SameBytes(borrowed.read(), RandomBytes(kSize, 1)));
  owner.Kill();
  EXPECT_TRUE(Eventually([&] { return UsedBytes(client, borrowed.device()) == 0; }));
  EXPECT_ERROR(borrowed.read(), "FAILED_PRECONDITION", "ended with its owner");
  Bytes back(kSize);
  queue.read(borrowed, back);
  EXPECT_ERROR(queue.synchronize(), "FAILED_PRECONDITION", "");
}

TEST_P(NativeConformance, FreeingRegisteredMemoryEarlyHarmsNoNeighbour) {
  const Buffer neighbour = Holding(device, RandomBytes(kSize, 1));
  Run([&](Inside& in) {
    std::byte* const memory = in.app.Allocate(kSize);
    const Buffer buffer = in.client.register_pointer(device, memory, kSize, in.app.context());
    const Queue own = in.client.queue(device);
    own.fill(buffer, 1);
    own.synchronize();
    in.app.Free(memory);
    const std::string outcome = Outcome([&] {
      own.fill(buffer, 2);
      own.synchronize();
    });
    // A real driver may or may not fault. A descriptor keeps its memory.
    if (driver() != nullptr) {
      EXPECT_EQ(outcome.substr(0, outcome.find(':')), takes_descriptors_only() ? "OK" : "ABORTED");
    }
  });
  Bytes back(kSize);
  queue.read(neighbour, back);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(back, RandomBytes(kSize, 1)));
}

TEST_P(NativeConformance, StreamTakesTurnsWithAnotherClientsQueue) {
  constexpr uint64_t kRounds = 50;
  const Buffer shared = client.allocate(device, 2 * kRounds);
  const Timeline turn = client.timeline();
  const std::string buffer_token = shared.export_token({.writable = true});
  const std::string turn_token = turn.export_token({.signal = true});
  Process child = Start([&](Inside& in) {
    const Mapping mapping = in.Map(in.client.open(buffer_token));
    {
      // Its operations keep it.
      const auto timeline = in.client.open<Timeline>(turn_token);
      for (uint64_t i = 0; i < kRounds; ++i) {
        in.stream.wait(timeline, 2 * i + 1);
        in.app.Copy(mapping.data() + kRounds + i, mapping.data(), 1);
        in.stream.signal(timeline, 2 * i + 2);
      }
    }
    EXPECT_ERROR(in.stream.synchronize(1ms), "DEADLINE_EXCEEDED", "has not completed");
    in.parent.Say("held");
    in.stream.synchronize();
  });
  ASSERT_EQ(child.Hear(), "held");
  EXPECT_EQ(turn.value(), 0);
  Bytes expected;
  for (uint64_t i = 0; i < kRounds; ++i) {
    queue.fill(shared.view(0, 1), i + 1);
    queue.signal(turn, 2 * i + 1);
    queue.wait(turn, 2 * i + 2);
    expected.push_back(static_cast<std::byte>(i + 1));
  }
  queue.synchronize(kPatience);
  EXPECT_TRUE(SameBytes(shared.view(kRounds, kRounds).read(), expected));
  EXPECT_EQ(child.Wait(), 0);
}

TEST_P(NativeConformance, ClosedStreamStillWaitsAndSignals) {
  Run([&](Inside& in) {
    for (int round = 0; round < 3; ++round) {
      const Timeline timeline = in.client.timeline();
      in.stream.wait(timeline, 1);
      in.stream.signal(timeline, 2);
      in.stream.close();
      EXPECT_EQ(timeline.value(), 0);
      timeline.signal(1);
      timeline.wait(2, kPatience);
      in.stream = in.client.stream(device, in.app.stream(), in.app.context());
    }
    const Timeline timeline = in.client.timeline();
    EXPECT_ERROR(in.stream.signal(in.client.open<Timeline>(timeline.export_token()), 1),
                 "PERMISSION_DENIED", "may only wait");
    in.stream.synchronize();
  });
}

TEST_P(NativeConformance, StreamThatIsBeingCapturedIsRefused) {
  if (vendor() == "ze") GTEST_SKIP() << "Level Zero has no capture";
  Run([&](Inside& in) {
    const Timeline timeline = in.client.timeline();
    in.app.BeginCapture();
    EXPECT_ERROR(in.stream.wait(timeline, 1), "FAILED_PRECONDITION", "being captured");
    EXPECT_ERROR(in.stream.signal(timeline, 1), "FAILED_PRECONDITION", "being captured");
    in.stream.check();
    timeline.signal(1);
  });
}

TEST_P(NativeConformance, FailedTimelineReleasesTheStreamAndFailsOnlyItsLaterSignals) {
  Run([&](Inside& in) {
    const Buffer buffer = in.client.allocate(device, 1);
    const Mapping mapping = in.Map(buffer);
    Timeline doomed = in.client.timeline();
    const Timeline gate = in.client.timeline();
    const Timeline out = in.client.timeline();
    in.stream.wait(gate, 1);
    in.stream.signal(out, 1);
    in.stream.wait(in.client.open<Timeline>(doomed.export_token()), 1);
    in.stream.wait(gate, 2);
    in.app.Fill(mapping.data(), 7, 1);
    in.stream.signal(out, 2);
    doomed.close();
    in.stream.check();
    gate.signal(1);

    EXPECT_ERROR(out.wait(2, kPatience), "ABORTED", "no client, name or fresh token");
    EXPECT_EQ(out.value(), 1);
    EXPECT_ERROR(in.stream.synchronize(), "ABORTED", "the stream has failed");
    EXPECT_TRUE(SameBytes(buffer.read(), Filled(1, 7)));
    EXPECT_ERROR(in.stream.check(), "ABORTED", "no client, name or fresh token");
    EXPECT_ERROR(in.stream.wait(gate, 1), "ABORTED", "the stream has failed");
    EXPECT_ERROR(in.stream.signal(gate, 2), "ABORTED", "the stream has failed");
    EXPECT_ERROR(gate.wait(2, kPatience), "ABORTED", "");
  });
}

TEST_P(NativeConformance, WaitDoesNotKeepTheRightToSignalAClosedTimeline) {
  Run([&](Inside& in) {
    in.stream.wait(in.client.timeline(), 1);
    EXPECT_ERROR(in.stream.synchronize(kPatience), "ABORTED", "no client, name or fresh token");
  });
}

TEST_P(NativeConformance, DisconnectOrTheDaemonsDeathReleasesTheStream) {
  Run([&](Inside& in) {
    const Timeline never = in.client.timeline();
    in.stream.wait(never, 1);
    in.client.close();
    EXPECT_ERROR(in.stream.synchronize(kPatience), "FAILED_PRECONDITION", "stream has failed");
  });
  Process child = Start([&](Inside& in) {
    const Timeline never = in.client.timeline();
    in.stream.wait(never, 1);
    in.parent.Say("held");
    EXPECT_ERROR(in.stream.synchronize(), "UNAVAILABLE", "the stream has failed");
  });
  ASSERT_EQ(child.Hear(), "held");
  daemon->Kill();
  EXPECT_EQ(child.Wait(), 0);
}

TEST_P(NativeConformance, WaitThatIsRefusedSparesTheSignalBeforeIt) {
  const Timeline seen = client.timeline();
  const std::string token = seen.export_token({.signal = true});
  Process child = Start([&](Inside& in) {
    // Another client's wait keeps the signal pending.
    const Client other = daemon->Connect();
    const Timeline gate = other.timeline();
    const Stream same = other.stream(device, in.app.stream(), in.app.context());
    const auto out = in.client.open<Timeline>(token);
    same.wait(gate, 1);
    in.stream.signal(out, 1);
    in.client.close();
    EXPECT_ERROR(in.stream.wait(out, 2), "FAILED_PRECONDITION", "closed");
    gate.signal(1);
    same.synchronize();
    EXPECT_ERROR(in.stream.synchronize(), "FAILED_PRECONDITION", "closed");
  });
  EXPECT_EQ(child.Wait(), 0);
  EXPECT_EQ(seen.value(), 1);
}

TEST_P(NativeConformance, FailureThatNobodyCheckedIsPrintedOnce) {
  enum class End { kCloseBefore, kCloseAfter, kExit };
  for (const End end : {End::kCloseBefore, End::kCloseAfter, End::kExit}) {
    const posix::Fd file = Must(posix::CreateSharedMemory("stderr", 4096));
    const Body body = [&](Inside& in) {
      dup2(file.get(), STDERR_FILENO);
      const Timeline out = in.client.timeline();
      Timeline doomed = in.client.timeline();
      in.stream.wait(in.client.open<Timeline>(doomed.export_token()), 1);
      in.stream.signal(out, 1);
      if (end == End::kCloseBefore) in.stream.close();
      doomed.close();
      EXPECT_ERROR(out.wait(1, kPatience), "ABORTED", "");
      if (end == End::kCloseAfter) in.stream.close();
      in.client.stream(device, in.app.stream(), in.app.context()).synchronize();
      if (end == End::kExit) std::exit(0);
    };
    Process child([&](const Line& parent) {
      // After the library's handler, and in place of those of the test program.
      std::atexit([] { _exit(HasFailure() ? 1 : 0); });
      Enter(parent, body);
    });
    EXPECT_EQ(child.Wait(), 0);
    std::string text(4096, '\0');
    ASSERT_GT(pread(file.get(), text.data(), text.size(), 0), 0);
    EXPECT_THAT(text, ::testing::StartsWith("libacceld: nobody checked a stream"));
    EXPECT_EQ(text.rfind("nobody checked"), text.find("nobody checked"));
  }
}

TEST_P(NativeConformance, FaultInTheStreamFailsItsSignals) {
  if (driver() == nullptr) GTEST_SKIP() << "only a fake can be told to fault";
  const Timeline seen = client.timeline();
  const std::string token = seen.export_token({.signal = true});
  Process child = Start([&](Inside& in) {
    const auto out = in.client.open<Timeline>(token);
    constexpr int kIllegalAddress = 700;
    constexpr int kDeviceLost = 0x70000001;
    driver()->FailAt(fake::kExecute, vendor() == "ze" ? kDeviceLost : kIllegalAddress);
    in.stream.signal(out, 1);
    EXPECT_ERROR(out.wait(1, kPatience), "ABORTED", "");
    EXPECT_ERROR(in.stream.synchronize(), "ABORTED", "the stream has failed");
  });
  EXPECT_ERROR(seen.wait(1, kPatience), "ABORTED", "");
  // ROCm 6 ends the process.
  EXPECT_EQ(child.Wait(), GetParam() == "hip6" ? 128 + SIGABRT : 0);
}

TEST_P(NativeConformance, ExitLetsAHeldStreamGo) {
  const Buffer buffer = client.allocate(device, 1);
  const std::string token = buffer.export_token({.writable = true});
  Process child([&](const Line& parent) {
    // As a driver's own handler may, this one waits for the stream's work.
    static const Line* line = &parent;
    std::atexit([] { _exit(line->Hear() == "filled" ? 0 : 1); });
    Enter(parent, [&](Inside& in) {
      const Mapping mapping = in.Map(in.client.open(token));
      const Timeline never = in.client.timeline();
      in.stream.wait(never, 1);
      in.app.Fill(mapping.data(), 7, 1);
      in.stream.signal(in.client.timeline(), 1);
      std::exit(2);
    });
  });
  ASSERT_TRUE(Eventually([&] { return buffer.read() == Filled(1, 7); }));
  child.Say("filled");
  EXPECT_EQ(child.Wait(), 0);
}

}  // namespace
}  // namespace acceld::testing
