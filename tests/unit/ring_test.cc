// The wake-up protocol, between two threads that never spin.
#include "proto/shm/ring.h"

#include <thread>

#include "proto/posix/socket.h"
#include "proto/shm/waiter.h"
#include "tests/support/expect.h"
#include "tests/support/process.h"

namespace acceld::testing {
namespace {

class Ring : public ::testing::Test {
 protected:
  template <typename End>
  End Open() const {
    return End(Must(shm::RingEnd::Map(memory.get())),
               shm::Doorbell(Must(posix::Fd::Duplicate(worker_doorbell.get()))),
               shm::Doorbell(Must(posix::Fd::Duplicate(client_doorbell.get()))));
  }

  // Never spins, and gives a lost wake-up no second chance.
  static void SleepUntil(shm::Waiter& waiter, const auto& arm, const auto& ready) {
    const Deadline deadline = DeadlineAfter(kPatience);
    for (arm(); !ready(); arm()) {
      ASSERT_TRUE(waiter.Sleep(deadline));
      ASSERT_LT(Clock::now(), deadline) << "a wake-up was lost";
    }
  }

  posix::Fd memory = Must(posix::CreateProtocolMemory("ring", sizeof(shm::RingLayout)));
  posix::Fd worker_doorbell = Must(shm::Doorbell::Create());
  posix::Fd client_doorbell = Must(shm::Doorbell::Create());
  std::pair<posix::Fd, posix::Fd> notices = Must(posix::SocketPair());
  shm::RingProducer producer = Open<shm::RingProducer>();
  shm::RingConsumer consumer = Open<shm::RingConsumer>();
};

TEST_F(Ring, PassesEveryCommandOnceAndLosesNoWakeUp) {
  constexpr uint64_t kCommands = 200'000;
  const std::jthread worker([&] {
    shm::Waiter waiter = Must(shm::Waiter::Create(consumer.doorbell(), notices.first.get()));
    for (uint64_t n = 1; n <= kCommands; ++n) {
      SleepUntil(
          waiter, [&] { consumer.Arm(); }, [&] { return consumer.HasNext(); });
      ASSERT_EQ(consumer.Peek().operands.operand, n * 7);
      consumer.Take(shm::Op::kWait);
      consumer.End(n, false);
    }
  });
  shm::Waiter waiter = Must(shm::Waiter::Create(producer.doorbell(), notices.first.get()));
  const auto await = [&](uint64_t n) {
    SleepUntil(
        waiter, [&] { producer.gate().Arm(n); }, [&] { return producer.HasEnded(n); });
  };
  for (uint64_t n = 1; n <= kCommands; ++n) {
    if (!producer.HasRoom()) await(n - shm::kRingSlots);
    ASSERT_TRUE(producer.HasRoom());
    producer.Push({shm::Op::kWait, {.operand = n * 7}});
    if (n % 20'000 < 2'000) await(n);
  }
}

TEST_F(Ring, RemembersWhichCommandsWereSkipped) {
  for (int i = 0; i < 3; ++i) {
    producer.Push({shm::Op::kFill, {}});
    consumer.Take(shm::Op::kFill);
  }
  consumer.End(1, false);
  consumer.SetFailure({shm::Cause::kCommandFailed, Code::kOutOfRange}, "the reason");
  consumer.End(2, true);
  EXPECT_TRUE(producer.HasCompleted(1));
  EXPECT_TRUE(producer.HasEnded(2) && !producer.HasCompleted(2));
  EXPECT_FALSE(producer.HasEnded(3));
  EXPECT_EQ(producer.FindUnfinished([](uint64_t n, const auto&) { return n < 3; }), 2U);
  EXPECT_EQ(Outcome(producer.status()), "OUT_OF_RANGE: the reason");
}

TEST_F(Ring, NoticeWakesEverySleeperEvenIfOneHasDrainedIt) {
  shm::Waiter first = Must(shm::Waiter::Create(producer.doorbell(), notices.first.get()));
  shm::Waiter second = Must(shm::Waiter::Create(producer.doorbell(), notices.first.get()));
  ASSERT_TRUE(first.Sleep({}) && second.Sleep({}));
  ASSERT_EQ(send(notices.second.get(), "", 1, 0), 1);
  const Deadline deadline = DeadlineAfter(kPatience);
  EXPECT_TRUE(first.Sleep(deadline) && second.Sleep(deadline));
  EXPECT_LT(Clock::now(), deadline);
  notices.second = {};
  EXPECT_FALSE(first.Sleep(deadline) || second.Sleep(deadline));
}

}  // namespace
}  // namespace acceld::testing
