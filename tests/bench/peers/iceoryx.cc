// The iceoryx peer: one process for each CPU in its arguments. It answers, in nanoseconds:
//   trips BATCH   a round trip between two processes that poll
//   loans         a loan and a release
#include <iceoryx_hoofs/log/logmanager.hpp>
#include <iceoryx_posh/popo/untyped_publisher.hpp>
#include <iceoryx_posh/popo/untyped_subscriber.hpp>
#include <iceoryx_posh/runtime/posh_runtime.hpp>
#include <optional>

#include "tests/bench/bytes.h"
#include "tests/bench/cpus.h"
#include "tests/bench/pool_mix.h"
#include "tests/bench/team.h"

namespace acceld::bench {
namespace {

iox::capro::ServiceDescription Topic(int side) {
  return {"acceld", "bench", side == 0 ? iox::capro::IdString_t("ping") : "pong"};
}

class Endpoint {
 public:
  explicit Endpoint(int side)
      : side_(side), publisher_(Topic(side)), subscriber_(Topic(1 - side)) {}

  double RoundTrips(int batch) {
    while (!publisher_.hasSubscribers()) {
    }
    return NanosecondsEach(batch, [&] {
      ++trip_;
      if (side_ == 0) Send();
      Receive();
      if (side_ == 1) Send();
    });
  }

  double Loans() {
    std::array<std::span<std::byte>, PoolMix::kLive> live;
    const double cost = mix_.Time([&](uint32_t slot, uint32_t size) {
      if (!live[slot].empty()) publisher_.release(live[slot].data());
      live[slot] = {static_cast<std::byte*>(publisher_.loan(size).value()), size};
    });
    for (size_t slot = 0; slot < live.size(); ++slot) Stamp(live[slot], slot);
    for (size_t slot = 0; slot < live.size(); ++slot) {
      RequireStamp(live[slot], slot);
      publisher_.release(live[slot].data());
    }
    return cost;
  }

 private:
  void Send() {
    void* sample = publisher_.loan(sizeof trip_).value();
    *static_cast<uint64_t*>(sample) = trip_;
    publisher_.publish(sample);
  }

  void Receive() {
    const void* sample = nullptr;
    while (sample == nullptr) subscriber_.take().and_then([&](const void* got) { sample = got; });
    Require(*static_cast<const uint64_t*>(sample) == trip_, "a sample came out of turn");
    subscriber_.release(sample);
  }

  const int side_;
  const PoolMix mix_;
  iox::popo::UntypedPublisher publisher_;
  iox::popo::UntypedSubscriber subscriber_;
  uint64_t trip_ = 0;
};

void Run(int side, const char* cpu) {
  iox::log::LogManager::GetLogManager().SetDefaultLogLevel(iox::log::LogLevel::kError,
                                                           iox::log::LogLevelOutput::kHideLogLevel);
  iox::runtime::PoshRuntime::initRuntime(side == 0 ? iox::RuntimeName_t("acceld-bench-0")
                                                   : "acceld-bench-1");
  Pin(std::stoi(cpu));
  Endpoint endpoint(side);
  Serve(JoinTeam(), [&](const std::string& request) {
    if (request == "loans") return Samples{endpoint.Loans()};
    return Samples{endpoint.RoundTrips(std::stoi(request.substr(request.find(' '))))};
  });
}

}  // namespace
}  // namespace acceld::bench

int main(int argc, char** argv) {
  acceld::bench::Require(argc == 2 || argc == 3, "the arguments are one or two CPUs");
  std::optional<acceld::testing::Process> second;
  if (argc == 3) {
    second.emplace([&](const acceld::bench::Line&) {
      acceld::bench::Run(1, argv[2]);
      std::exit(0);  // The runtime takes leave of RouDi in a static destructor.
    });
  }
  acceld::bench::Run(0, argv[1]);
  return second ? second->Wait() : 0;
}
