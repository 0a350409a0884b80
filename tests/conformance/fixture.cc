#include "tests/conformance/fixture.h"

#include <cstdlib>

#ifdef ACCELD_HAS_FAKE_CUDA
#include "tests/fakes/fake_cuda.h"
#endif

namespace acceld::testing {
namespace {

const char* ChosenVendor() { return std::getenv("ACCELD_CONFORMANCE_VENDOR"); }

std::vector<std::string> Vendors() {
  if (const char* chosen = ChosenVendor()) return {chosen};
  std::vector<std::string> vendors = {"host"};
#ifdef ACCELD_HAS_FAKE_CUDA
  vendors.emplace_back("cuda");
#endif
  return vendors;
}

}  // namespace

Conformance::Conformance() : device(GetParam() + ":0") {
  DaemonOptions options{.flags = {"--host-devices", "2", "--host-memory", "6G"},
                        .real_gpus = ChosenVendor() != nullptr};
#ifdef ACCELD_HAS_FAKE_CUDA
  if (GetParam() == "cuda" && !options.real_gpus) {
    const auto cuda = std::make_shared<FakeCuda>();
    options.environment = cuda->environment();
    fake = cuda;
  }
#endif
  client = daemon.emplace(options).Connect();
  queue = client.queue(device);
  for (const Device& found : client.devices()) {
    if (found.vendor == GetParam() && devices.size() < 3) devices.push_back(found.id);
  }
  if (GetParam() != "host") devices.emplace_back("host:1");
}

Buffer Conformance::Holding(const std::string& on, const Bytes& bytes) const {
  Buffer buffer = client.allocate(on, bytes.size());
  buffer.write(bytes);
  return buffer;
}

INSTANTIATE_TEST_SUITE_P(Backend, Conformance, ::testing::ValuesIn(Vendors()),
                         [](const auto& vendor) { return vendor.param; });

}  // namespace acceld::testing
