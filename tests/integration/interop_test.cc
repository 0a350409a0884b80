// Pointer lookup, comparing tokens, copies of private memory, registered memfds, and the MPI
// example. What needs a vendor's driver is in tests/conformance.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "proto/posix/memory.h"
#include "tests/fakes/fake_hip.h"
#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using Pointers = WithDaemon;

TEST_F(Pointers, LeadToTheirBufferWhileTheyAreMapped) {
  const Buffer buffer = Allocate(kMiB);
  Mapping mapping = buffer.view(1000, 5000).map();
  std::byte* const base = mapping.data();
  const std::optional<PointerInfo> info = client.find(base + 4999);
  ASSERT_TRUE(info);
  EXPECT_EQ(info->buffer_id, buffer.id());
  EXPECT_STREQ(info->device, "host:0");
  EXPECT_EQ(info->base, base);
  EXPECT_EQ(info->offset, 4999);
  EXPECT_EQ(info->view.buffer, buffer.get());
  EXPECT_EQ(info->view.offset, 1000);
  EXPECT_EQ(info->view.size, 5000);

  for (const void* other : std::initializer_list<const void*>{base - 1, base + 5000, &info, {}}) {
    EXPECT_FALSE(client.find(other));
  }
  EXPECT_FALSE(daemon.Connect().find(base));
  mapping.close();
  EXPECT_FALSE(client.find(base));
}

TEST_F(Pointers, LeadToAUsableViewAfterTheirBufferOrPoolIsClosed) {
  // In C, since a C++ mapping keeps them open.
  const auto map = [](const acceld_view& view) {
    acceld_mapping* mapping = nullptr;
    EXPECT_EQ(acceld_view_map(view, &mapping), ACCELD_OK);
    return Mapping(mapping);
  };
  Mapping of_buffer = map(Allocate(kMiB).range());
  Mapping of_pool = map(client.queue("host:0").pool(kMiB).allocate(100).range());
  const Buffer later = Allocate(kMiB);
  for (const Mapping* mapping : {&of_buffer, &of_pool}) {
    const PointerInfo info = client.find(mapping->data()).value();
    EXPECT_EQ(acceld_buffer_id(info.view.buffer), info.buffer_id);
    EXPECT_EQ(acceld_view_write(info.view, 0, "x", 1), ACCELD_OK);
    EXPECT_EQ(mapping->data()[0], std::byte{'x'});
  }
  acceld_token token;
  EXPECT_EQ(acceld_buffer_export(client.find(of_pool.data()).value().view.buffer, 0, &token),
            ACCELD_FAILED_PRECONDITION);
  of_buffer.close();
  of_pool.close();
  EXPECT_EQ(Used(), later.size());
}

TEST_F(Pointers, AreFoundAmongMappingsThatOverlap) {
  constexpr uint64_t kSize = 2000;
  const Buffer buffer = Allocate(kSize);
  std::byte* const base = buffer.map().data();
  std::mt19937_64 random(1);
  std::vector<Mapping> mappings(100);
  for (int round = 0; round < 5000; ++round) {
    const uint64_t offset = random() % kSize;
    mappings[random() % mappings.size()] =
        buffer.view(offset, AnySize(random, std::min<uint64_t>(kSize - offset, 200))).map();
    std::byte* const pointer = base + random() % kSize;
    std::byte* end = nullptr;
    for (const Mapping& mapping : mappings) {
      std::byte* const its_end = mapping.data() + mapping.size();
      if (mapping.data() <= pointer && pointer < its_end) end = std::max(end, its_end);
    }
    const std::optional<PointerInfo> info = client.find(pointer);
    ASSERT_EQ(info ? static_cast<std::byte*>(info->base) + info->view.size : nullptr, end);
  }
}

TEST_F(Pointers, AreFoundWhileOtherMappingsComeAndGo) {
  const Buffer buffer = Allocate(kMiB);
  const Mapping steady = buffer.view(kMiB / 2, 1).map();
  std::atomic<bool> done = false;
  std::thread churn([&] {
    for (int round = 0; round < 50; ++round) {
      std::vector<Mapping> mappings(500);
      for (size_t i = 0; i < mappings.size(); ++i) mappings[i] = buffer.view(i * 2048, 1).map();
    }
    done = true;
  });
  int wrong = 0;
  while (!done) {
    const std::optional<PointerInfo> info = client.find(steady.data());
    wrong += !info || info->view.offset != kMiB / 2 || client.find(steady.data() + 1) ? 1 : 0;
  }
  churn.join();
  EXPECT_EQ(wrong, 0);
}

using TokenComparison = WithDaemon;

TEST_F(TokenComparison, TellsObjectsApartWhateverTheRights) {
  const Buffer buffer = Allocate(1);
  const std::string token = buffer.export_token();
  EXPECT_TRUE(same_object(token, buffer.export_token({.writable = true}) + "\n"));
  EXPECT_TRUE(same_object(token, daemon.Connect().open(token).export_token()));
  EXPECT_FALSE(same_object(token, Allocate(1).export_token()));
  EXPECT_FALSE(same_object(token, client.timeline().export_token()));
  const Daemon other;
  EXPECT_FALSE(same_object(token, other.Connect().allocate("host:0", 1).export_token()));
  EXPECT_ERROR(same_object(token, token.substr(0, 50)), "INVALID_ARGUMENT", "not a whole token");
}

std::vector<pid_t> Couriers() {
  std::vector<pid_t> threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name == "acceld-courier") threads.push_back(std::stoi(task.path().filename()));
  }
  return threads;
}

class PrivateCopies : public WithDaemon {
 protected:
  // Starts reads in a row, which need no worker and take far longer than the test.
  void KeepReadingInto(Bytes& memory) {
    const Buffer source = Allocate(memory.size());
    for (int i = 0; i < 2000; ++i) queue.read(source, memory);
  }

  const Bytes data = RandomBytes(3 * kMiB, 1);
  Bytes back = Filled(data.size(), 9);
  const Buffer buffer = Allocate(data.size());
  const Timeline gate = client.timeline();
  const Timeline done = client.timeline();
  Queue queue = client.queue("host:0");
};

TEST_F(PrivateCopies, OfAllClientsShareOneThreadThatSleeps) {
  const Client other = daemon.Connect();
  const Queue second = other.queue("host:0");
  queue.write(buffer, data);
  second.write(other.allocate("host:0", data.size()), data);
  queue.synchronize();
  second.synchronize();
  const std::vector<pid_t> threads = Couriers();
  ASSERT_EQ(threads.size(), 1);

  queue.wait(gate, 1);
  queue.write(buffer, data);
  EXPECT_TRUE(Eventually([&] { return IsAsleep(threads[0]); }));
  gate.signal(1);
  queue.synchronize();
}

TEST_F(PrivateCopies, HoldUpPublishing) {
  queue.wait(gate, 1);
  queue.write(buffer, data);
  EXPECT_ERROR(buffer.publish("late", {.timeout = 0s}), "DEADLINE_EXCEEDED", "queued writes");
  gate.signal(1);
  buffer.publish("late");
  EXPECT_TRUE(SameBytes(client.open_name("late").read(), data));
  EXPECT_ERROR(queue.write(buffer, data), "PERMISSION_DENIED", "read-only");
}

TEST_F(PrivateCopies, OutliveTheirQueueAndTheirBuffer) {
  const uint64_t used = Used();
  Buffer passing = Allocate(data.size());
  queue.wait(gate, 1);
  queue.write(passing, data);
  queue.read(passing, back);
  queue.signal(done, 1);
  passing.close();
  queue.close();
  gate.signal(1);
  done.wait(1);
  EXPECT_TRUE(SameBytes(back, data));
  EXPECT_TRUE(Eventually([&] { return Used() == used; }));
}

TEST_F(PrivateCopies, HoldNoBufferOnceTheyHaveCompleted) {
  const uint64_t used = Used();
  for (int round = 0; round < 30; ++round) {
    Buffer passing = Allocate(kMiB);
    queue.read(passing, std::span(back).first(kMiB));
    queue.synchronize();
    passing.close();
    ASSERT_EQ(Used(), used);
  }
}

TEST_F(PrivateCopies, DoNotWaitForTheDaemonToReleaseTheirBuffers) {
  // The worker asks the daemon about each timeline that it meets for the first time.
  queue.signal(gate, 1);
  queue.write(buffer, data);
  queue.synchronize();
  const uint64_t used = Used();
  // Together, more than may be unanswered at once.
  for (uint64_t round = 2; round <= 5; ++round) {
    queue.wait(gate, round);
    for (int i = 0; i < 100; ++i) queue.write(Allocate(1), std::span(data).first(1));
    kill(daemon.pid(), SIGSTOP);
    gate.signal(round);
    const std::string outcome = Outcome([&] { queue.synchronize(kPatience); });
    kill(daemon.pid(), SIGCONT);
    ASSERT_EQ(outcome, "OK");
    ASSERT_TRUE(Eventually([&] { return Used() == used; }));
  }
}

TEST_F(PrivateCopies, StopOnceARequestHasMetTheDaemonsDeath) {
  Bytes memory(32 * kMiB);
  KeepReadingInto(memory);
  daemon.Kill();
  EXPECT_ERROR(Allocate(1), "UNAVAILABLE", "");
  memory.back() = std::byte{9};
  EXPECT_ERROR(gate.signal(1), "UNAVAILABLE", "");
  EXPECT_TRUE(Eventually([] { return IsAsleep(Couriers().at(0)); }));
  EXPECT_EQ(memory.back(), std::byte{9});
}

TEST_F(PrivateCopies, NoticeTheDaemonsDeathWhileTheyAreBusy) {
  Bytes memory(64 * kMiB);
  KeepReadingInto(memory);
  queue.read(buffer, back);
  daemon.Kill();
  // Signalling asks nobody, so it knows only what the library's thread has found.
  EXPECT_TRUE(Eventually([&] { return Outcome([&] { gate.signal(1); }) != "OK"; }));
  EXPECT_TRUE(SameBytes(back, Filled(data.size(), 9)));
}

TEST_F(PrivateCopies, UseAPoolsViewsInQueueOrder) {
  const Pool pool = queue.pool(data.size());
  queue.wait(gate, 1);
  {
    const Scratch first = pool.allocate(data.size());
    queue.write(first, data);
    queue.read(first, back);
  }
  queue.fill(pool.allocate(data.size()), 1);
  gate.signal(1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(back, data));
}

TEST_F(PrivateCopies, AreRefusedWhenWrongAndLeaveTheQueueUsable) {
  EXPECT_ERROR(queue.write(buffer.view(1, 10), data), "OUT_OF_RANGE", "do not fit");
  EXPECT_ERROR(queue.write(daemon.Connect().allocate("host:0", data.size()), data),
               "INVALID_ARGUMENT", "another client's");
  EXPECT_EQ(acceld_queue_read(queue.get(), buffer.range(), nullptr), ACCELD_INVALID_ARGUMENT);
  queue.begin_recording(client.graph());
  EXPECT_ERROR(queue.write(buffer, data), "FAILED_PRECONDITION", "private memory");
  EXPECT_ERROR(queue.read(buffer, back), "FAILED_PRECONDITION", "private memory");
  queue.end_recording();
  queue.read(buffer, back);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(back, Filled(data.size(), 0)));
}

TEST_F(PrivateCopies, BehindAFailedWaitNeverHappen) {
  Timeline doomed = client.timeline();
  queue.wait(client.open<Timeline>(doomed.export_token()), 1);
  queue.read(buffer, back);
  queue.signal(done, 1);
  doomed.close();
  EXPECT_ERROR(queue.synchronize(), "ABORTED", "no client, name or fresh token");
  EXPECT_ERROR(done.wait(1), "ABORTED", "");
  EXPECT_ERROR(queue.read(buffer, back), "ABORTED", "the queue has failed");
  EXPECT_TRUE(SameBytes(back, Filled(data.size(), 9)));
}

TEST_F(PrivateCopies, FailTheirQueueIfTheBufferIsPublishedMeanwhile) {
  queue.wait(gate, 1);
  queue.write(buffer, data);
  daemon.Connect().open(buffer.export_token({.writable = true})).publish("frozen");
  gate.signal(1);
  EXPECT_ERROR(queue.synchronize(), "PERMISSION_DENIED", "");
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(data.size(), 0)));
}

// Any later use of the memory would fault.
TEST_F(PrivateCopies, LeaveTheMemoryAloneOnceTheyAreKnownToHaveEnded) {
  const auto interrupted = [&](const std::function<void(const Client&)>& interrupt) {
    constexpr size_t kSize = 64 * kMiB;
    void* memory = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const Client own = daemon.Connect();
    const Buffer source = own.allocate("host:0", kSize);
    const Queue busy = own.queue("host:0");
    for (int i = 0; i < 2000; ++i) busy.read(source, std::span(static_cast<char*>(memory), kSize));
    interrupt(own);
    std::string outcome = Outcome([&] { busy.synchronize(); });
    munmap(memory, kSize);
    return outcome;
  };
  EXPECT_THAT(interrupted([](const Client& own) { own.close(); }),
              FailedWith("FAILED_PRECONDITION", "closed"));
  EXPECT_THAT(interrupted([&](const Client&) { kill(daemon.workers().at(0), SIGKILL); }),
              FailedWith("ABORTED", "worker"));
  EXPECT_THAT(interrupted([&](const Client&) { daemon.Kill(); }),
              ::testing::AnyOf(FailedWith("UNAVAILABLE", ""), FailedWith("ABORTED", "")));
}

TEST_F(PrivateCopies, StayWithTheParentOfAFork) {
  queue.wait(gate, 1);
  queue.write(buffer, data);
  Process child([&](const Line& parent) {
    parent.Say(Outcome([&] { queue.write(buffer, data); }));
#ifndef __SANITIZE_THREAD__  // It allows no thread in the child of a process that had several.
    const Client own = daemon.Connect();
    const Queue own_queue = own.queue("host:0");
    own_queue.read(own.allocate("host:0", back.size()), back);
    own_queue.synchronize();
    if (!SameBytes(back, Filled(back.size(), 0))) throw std::runtime_error("nothing was read");
#endif
  });
  EXPECT_THAT(child.Hear(), FailedWith("FAILED_PRECONDITION", "forked"));
  EXPECT_EQ(child.Wait(), 0);
  gate.signal(1);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(buffer.read(), data));
}

posix::Fd Memfd(uint64_t size, int seals = F_SEAL_SHRINK) {
  posix::Fd fd(memfd_create("own", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (ftruncate(fd.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, seals) != 0) {
    throw std::runtime_error("cannot make a memfd");
  }
  return fd;
}

using RegisteredMemfd = WithDaemon;

// Whole pages, so that reading one byte more would fault.
TEST_F(RegisteredMemfd, IsABufferWithNoCopy) {
  const posix::Fd file = Memfd(kMiB);
  const posix::Mapping own = Must(posix::Mapping::Create(file.get(), kMiB, true));
  const Buffer buffer = client.register_fd("host:0", file.get(), kMiB, own.data());
  EXPECT_EQ(Used(), kMiB);
  EXPECT_EQ(client.find(own.data() + 5).value().buffer_id, buffer.id());
  EXPECT_TRUE(buffer.writable());

  const Buffer theirs = daemon.Connect().open(buffer.export_token({.writable = true}));
  const Bytes data = RandomBytes(kMiB, 1);
  theirs.write(data);
  EXPECT_TRUE(SameBytes({own.data(), own.data() + kMiB}, data));
  theirs.map().data()[kMiB - 1] = std::byte{7};
  EXPECT_EQ(buffer.read().back(), std::byte{7});
  EXPECT_ERROR(buffer.publish("own"), "FAILED_PRECONDITION", "ends with its owner");
}

TEST_F(RegisteredMemfd, ThatIsSealedAgainstWritingIsReadOnly) {
  const posix::Fd file = Memfd(100, F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE);
  const Buffer buffer = client.register_fd("host:0", file.get(), 100);
  EXPECT_TRUE(SameBytes(buffer.read(), Filled(100, 0)));
  EXPECT_FALSE(buffer.map().writable());
  EXPECT_ERROR(client.queue("host:0").fill(buffer, 1), "PERMISSION_DENIED", "read-only");
}

TEST_F(RegisteredMemfd, IsRefusedUnlessAWorkerCanNeverFaultOnIt) {
  const auto take = [&](const posix::Fd& file, uint64_t size) {
    return Outcome([&] { client.register_fd("host:0", file.get(), size); });
  };
  EXPECT_EQ(take(Memfd(kMiB), kMiB), "OK");
  const size_t descriptors = OpenDescriptors(daemon.pid());

  EXPECT_THAT(take(Memfd(kMiB, 0), kMiB), FailedWith("FAILED_PRECONDITION", "F_SEAL_SHRINK"));
  EXPECT_THAT(take(Memfd(kMiB), kMiB + 1), FailedWith("INVALID_ARGUMENT", "is no buffer of"));
  EXPECT_THAT(take(Memfd(kMiB), 0), FailedWith("INVALID_ARGUMENT", "empty"));
  EXPECT_THAT(take(Memfd(2 * kCapacity), 2 * kCapacity), FailedWith("RESOURCE_EXHAUSTED", ""));
  EXPECT_THAT(take(Memfd(kMiB), UINT64_MAX), FailedWith("RESOURCE_EXHAUSTED", ""));
  EXPECT_THAT(take({}, 1), FailedWith("INVALID_ARGUMENT", "not open"));
  for (const int other : {open("/dev/zero", O_RDWR), open("/proc/self/exe", O_RDONLY),
                          socket(AF_UNIX, SOCK_STREAM, 0)}) {
    EXPECT_THAT(take(posix::Fd(other), 1), FailedWith("INVALID_ARGUMENT", "not a memfd"));
  }
  int local = 0;
  EXPECT_ERROR(client.register_pointer("host:0", &local, 1), "INVALID_ARGUMENT", "no driver");

  EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
  EXPECT_TRUE(Eventually([&] { return OpenDescriptors(daemon.pid()) <= descriptors; }));
}

TEST_F(RegisteredMemfd, IsCommittedByItsOwnerOrRefused) {
  const posix::Fd file = Memfd(2 * kCapacity);
  const auto committed = [&] {
    struct stat status {};
    EXPECT_EQ(fstat(file.get(), &status), 0);
    return static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE;
  };
  // The library cannot map this one.
  const posix::Fd write_only(
      open(("/proc/self/fd/" + std::to_string(file.get())).c_str(), O_WRONLY));
  EXPECT_ERROR(client.register_fd("host:0", write_only.get(), kMiB), "FAILED_PRECONDITION",
               "has holes");
  EXPECT_ERROR(client.register_fd("host:0", file.get(), 2 * kCapacity), "RESOURCE_EXHAUSTED", "");
  EXPECT_EQ(committed(), 0);
  EXPECT_EQ(Used(), 0);
  client.register_fd("host:0", file.get(), 2 * kMiB);
  EXPECT_EQ(committed(), 2 * kMiB);
}

TEST_F(RegisteredMemfd, EndsForEverybodyWithItsOwner) {
  Allocate(1).write(Filled(1, 1));
  for (const bool killed : {false, true}) {
    Process owner = Peer([](const Client& own, const Line& parent) {
      Buffer buffer = own.register_fd("host:0", Memfd(kMiB).get(), kMiB);
      parent.Say(buffer.export_token({.writable = true}));
      parent.Hear();
      buffer.close();
      parent.Hear();
    });
    const std::string token = owner.Hear();
    const Buffer borrowed = client.open(token);
    const Mapping mapping = borrowed.map();
    borrowed.write(Filled(kMiB, 3));
    killed ? owner.Kill() : owner.Say("close");

    ASSERT_TRUE(Eventually([&] { return Outcome([&] { borrowed.read(); }) != "OK"; }));
    EXPECT_ERROR(borrowed.read(), "FAILED_PRECONDITION", "ended with its owner");
    EXPECT_ERROR(borrowed.map(), "FAILED_PRECONDITION", "ended with its owner");
    EXPECT_ERROR(borrowed.export_token(), "FAILED_PRECONDITION", "ended with its owner");
    EXPECT_ERROR(client.open(token), "NOT_FOUND", "opens nothing");
    EXPECT_EQ(mapping.data()[0], std::byte{3});
    EXPECT_TRUE(Eventually([&] { return Used() == 0; }));
  }
}

TEST(Examples, HalosUnderMpirunMatchThoseOfMpiTypeVector) {
  const FakeHip hip;
  const Daemon daemon({.environment = hip.environment()});
  const Output output =
      RunProgram({"mpirun",
                  "--allow-run-as-root",
                  "--oversubscribe",
                  "--bind-to",
                  "none",
                  "--mca",
                  "plm",
                  "isolated",
                  "--mca",
                  "pml",
                  "ob1",
                  "--mca",
                  "btl",
                  "self,vader",
                  "--mca",
                  "oob_tcp_if_include",
                  "lo",
                  "-np",
                  "3",
                  BuiltPath("examples/halo"),
                  "host:0",
                  "hip:0",
                  "hip:1"},
                 // Open MPI frees little at its end, and takes its locks in more than one order.
                 {"ACCELD_DIR=" + daemon.dir(), "ASAN_OPTIONS=detect_leaks=0",
                  "TSAN_OPTIONS=detect_deadlocks=0"});
  EXPECT_EQ(output.out, "3 ranks: 10 of 10 steps match MPI_Type_vector\n") << output.err;
  EXPECT_EQ(output.status, 0) << output.err;
}

}  // namespace
}  // namespace acceld::testing
