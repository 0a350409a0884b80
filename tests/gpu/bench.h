// What the G rows share, and those of them that run kernels.
#pragma once

#include <string>
#include <string_view>

#include "tests/bench/harness.h"
#include "tests/gpu/direct.h"
#include "tests/support/daemon.h"

namespace acceld::gpu {

inline std::string FirstGpu(const Client& client) {
  const Result<backend::cuda::Driver> driver = backend::cuda::Driver::Open();
  if (driver.status().code() == Code::kNotFound)
    throw bench::Unavailable(driver.status().message());
  OrThrow(driver.status());
  const Device first = client.devices().at(0);
  bench::Require(first.id == "cuda:0", "the daemon found no GPU, though the driver has one");
  return first.uuid;
}

// A daemon, and this process's own context on its cuda:0.
struct Rig {
  testing::Daemon daemon{{.real_gpus = true}};
  Client client = daemon.Connect();
  Direct cuda{FirstGpu(client)};
  // On the fake driver only the program is under test: sizes are small, and rows have no target.
  bool fake = cuda.is_fake();
  int rounds = fake ? 1 : 21;

  bench::Case Row(const std::string& name, const char* peer, bench::Unit unit,
                  double target) const {
    if (fake) return {"fake driver: " + name, peer, unit};
    return {name, peer, unit, target};
  }
};

void GroupLaunches(bench::Report& report);
void ChainReplay(bench::Report& report);

// GroupLaunches starts this program again with the flag and a UUID, and it then calls this.
inline constexpr std::string_view kLaunchersFlag = "--launch-with-contexts";
void LaunchWithContexts(const std::string& uuid);

}  // namespace acceld::gpu
