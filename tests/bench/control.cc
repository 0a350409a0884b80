// Getting hold of things: pool blocks, buffers, names and connections.
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>

#include "proto/posix/directory.h"
#include "proto/posix/frame.h"
#include "proto/posix/memory.h"
#include "proto/posix/socket.h"
#include "tests/bench/bytes.h"
#include "tests/bench/cpus.h"
#include "tests/bench/peers.h"
#include "tests/bench/pool_mix.h"
#include "tests/bench/rows.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::bench {
namespace {

using testing::Must;

constexpr int kControlRounds = 60;

// A process that answers each byte with a descriptor.
class DescriptorServer {
 public:
  explicit DescriptorServer(int fd)
      : ends_(Must(posix::SocketPair())), process_([&](const Line&) {
          for (char byte = 0; read(ends_.second.get(), &byte, 1) == 1;) {
            Must(posix::SendSome(ends_.second.get(), "d", {&fd, 1}));
          }
        }) {}

  pid_t pid() const { return process_.pid(); }

  posix::Fd Fetch() const {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof control};
    Require(write(ends_.first.get(), &byte, 1) == 1 &&
                recvmsg(ends_.first.get(), &message, MSG_CMSG_CLOEXEC) == 1 &&
                message.msg_controllen > 0,
            "no descriptor came");
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    return posix::Fd(fd);
  }

 private:
  std::pair<posix::Fd, posix::Fd> ends_;
  testing::Process process_;
};

// The median microseconds of `open`, which returns a mapping and what keeps it open. With
// `whole_life` they include the first touch and the closing.
template <typename Open>
Trial Opening(bool whole_life, const Open& open) {
  return [whole_life, &open] {
    Samples costs(100);
    for (double& cost : costs) {
      double opening = 0;
      const double life = Seconds([&] {
        decltype(open()) held;
        opening = Seconds([&] { held = open(); });
        RequireStamp({held.second.data(), kSmallBytes}, 1);
      });
      cost = 1e6 * (whole_life ? life : opening);
    }
    return Median(costs);
  };
}

Trial PrintedFigure(const std::vector<std::string>& command) {
  return [command] {
    const testing::Output output = testing::RunProgram(command);
    Require(output.status == 0, output.err.c_str());
    return std::stod(output.out);
  };
}

}  // namespace

void PoolAllocation(Report& report) {
  const testing::Daemon daemon;
  const Roudi roudi;
  const Team iceoryx = roudi.StartClients({sched_getcpu()});
  const Client client = daemon.Connect();
  const Queue queue = client.queue(kDevice);
  const Pool pool = queue.pool(4 * PoolMix::kLive * PoolMix::kLargest);
  const Mapped outside(client, PoolMix::kLargest);
  const PoolMix mix;
  const Trial ours = [&] {
    std::array<Scratch, PoolMix::kLive> live;
    const double cost = mix.Time([&](uint32_t slot, uint32_t size) {
      live[slot].close();
      live[slot] = pool.allocate(size);
    });
    for (size_t slot = 0; slot < live.size(); ++slot) {
      Stamp(outside.bytes, slot);
      queue.copy(live[slot], outside.buffer.view(0, live[slot].size()));
      queue.synchronize();
    }
    for (size_t slot = 0; slot < live.size(); ++slot) {
      queue.copy(outside.buffer.view(0, live[slot].size()), live[slot]);
      queue.synchronize();
      RequireStamp(outside.bytes.first(live[slot].size()), slot);
    }
    return cost;
  };
  report.Compare({"pool allocate and free", "iceoryx loan and release", kNanoseconds, 5},
                 kControlRounds, ours, iceoryx.AsTrial("loans"));
}

void OpenAndMap(Report& report) {
  constexpr uint64_t kBytes = kMiB;
  const TwoCpus cpus;
  const testing::Daemon daemon;
  std::vector<std::byte> contents(kBytes);
  Stamp(contents, 1);
  const posix::Fd file = Must(posix::CreateSharedMemory("bench", kBytes));
  Require(write(file.get(), contents.data(), kBytes) == kBytes, "cannot fill shared memory");
  const DescriptorServer server(file.get());
  const Client publisher = daemon.Connect();
  const Buffer published = publisher.allocate(kDevice, kBytes);
  published.write(contents);
  published.publish("name");
  const Client client = daemon.Connect();
  // A wake-up on the same CPU costs a fraction of one across, so neither side is left to luck.
  Pin(cpus[0]);
  Pin(cpus[1], daemon.pid());
  Pin(cpus[1], server.pid());

  const auto ours = [&] {
    const Buffer buffer = client.open_name("name");
    return std::pair(buffer, buffer.map());
  };
  const auto bare = [&] {
    posix::Fd fd = server.Fetch();
    posix::Mapping mapping = Must(posix::Mapping::Create(fd.get(), kBytes, false));
    return std::pair(std::move(fd), std::move(mapping));
  };
  const std::string floor = "bare descriptor round trip, mmap";
  report.Compare({"open a name and map it", floor, kMicroseconds, 0.6}, kControlRounds,
                 Opening(false, ours), Opening(false, bare));
  report.Compare({"open a name, map, touch and close it", floor, kMicroseconds}, kControlRounds,
                 Opening(true, ours), Opening(true, bare));
}

void FirstConnection(Report& report) {
  const std::string grpc = testing::BuiltPath("tests/bench_first_grpc_call");
  if (!std::filesystem::exists(grpc)) throw Unavailable("this build has no gRPC");
  const testing::Daemon daemon({.gateway = true});
  report.Compare({"a new process connects", "its first gRPC call", kMicroseconds, 10},
                 kControlRounds,
                 PrintedFigure({testing::BuiltPath("tests/bench_first_connect"), daemon.dir()}),
                 PrintedFigure({grpc, posix::GrpcSocket(daemon.dir())}));
}

void UntunedAllocations(Report& report) {
  const testing::Daemon daemon;
  const Client client = daemon.Connect();
  for (const uint64_t size : {1000, 300'007, 50'000'017}) {
    const int batch = size < kMiB ? 50 : 1;
    const auto ours = [&] {
      std::array<std::byte, 1> last{std::byte{1}};
      client.allocate(kDevice, size).read_into(last, size - 1);
      Require(last[0] == std::byte{0}, "a new buffer is not zero");
    };
    const auto bare = [&] {
      const posix::Fd fd = Must(posix::CreateSharedMemory("bench", size));
      Require(fallocate(fd.get(), 0, 0, static_cast<off_t>(size)) == 0, "cannot commit memory");
      // The kernel zeroes those pages only now.
      const posix::Mapping mapping = Must(posix::Mapping::Create(fd.get(), size, true));
      mapping.Populate(0, size);
      Require(mapping.data()[size - 1] == std::byte{0}, "new memory is not zero");
    };
    report.Compare(
        {Cat("allocate and close ", FormatSize(size)), "a memfd in this process", kMicroseconds}, 9,
        [&] { return NanosecondsEach(batch, ours) / 1e3; },
        [&] { return NanosecondsEach(batch, bare) / 1e3; });
  }
}

}  // namespace acceld::bench
