#include "tests/conformance/fixture.h"

#include <cstdlib>

#include "tests/conformance/application.h"
#include "tests/fakes/fake_hip.h"
#ifdef ACCELD_HAS_FAKE_CUDA
#include "tests/fakes/fake_cuda.h"
#endif
#ifdef ACCELD_HAS_FAKE_ZE
#include "tests/fakes/fake_ze.h"
#endif

namespace acceld::testing {
namespace {

const char* ChosenVendor() { return std::getenv("ACCELD_CONFORMANCE_VENDOR"); }

std::vector<std::string> Vendors() {
  if (const char* chosen = ChosenVendor()) return {chosen};
  std::vector<std::string> vendors = {"host", "hip6", "hip7"};
#ifdef ACCELD_HAS_FAKE_CUDA
  vendors.emplace_back("cuda");
#endif
#ifdef ACCELD_HAS_FAKE_ZE
  vendors.insert(vendors.end(), {"ze2023", "ze2026"});
#endif
  return vendors;
}

std::vector<std::string> VendorsWithDrivers() {
  std::vector<std::string> vendors = Vendors();
  std::erase(vendors, "host");
  return vendors;
}

// A parameter is a vendor's name, and then the release of its fake if it has several.
std::string VendorOf(const std::string& parameter) {
  return parameter.substr(0, parameter.find_first_of("0123456789"));
}

// For a driver on which that is an error, as tests/level_zero shows.
[[maybe_unused]] void SkipIfAKernelIsGivenHostMemory() {
  const std::string_view test = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  for (const char* such : {"EndlessKernelEndsWithItsClient", "TimeLimitEndsOneLongKernelInAGraph",
                           "KernelsOfOneGroupRunTogether", "IndependentBranchesRunTogether"}) {
    if (test.starts_with(such)) GTEST_SKIP() << "this driver cannot map host memory for a kernel";
  }
}

}  // namespace

Conformance::Conformance() : device(VendorOf(GetParam()) + ":0") {
  DaemonOptions options{.flags = {"--host-devices", "2", "--host-memory", "6G"},
                        .real_gpus = ChosenVendor() != nullptr};
#ifdef ACCELD_HAS_FAKE_CUDA
  if (GetParam() == "cuda" && !options.real_gpus) {
    const auto cuda = std::make_shared<FakeCuda>();
    options.environment = cuda->environment();
    fake = cuda;
  }
#endif
  if (GetParam() == "hip6" || GetParam() == "hip7") {
    const auto hip = std::make_shared<FakeHip>(
        fake::Machine{.driver_version = GetParam() == "hip6" ? FakeHip::kRocm6 : FakeHip::kRocm7});
    options.environment = hip->environment();
    fake = hip;
  }
#ifdef ACCELD_HAS_FAKE_ZE
  if (GetParam().starts_with("ze20")) {
    const int release = GetParam() == "ze2023" ? fake::ze::kRelease2023 : fake::ze::kRelease2026;
    const auto ze = std::make_shared<FakeZe>(fake::Machine{.driver_version = release});
    options.environment = ze->environment();
    fake = ze;
    if (release == fake::ze::kRelease2023) SkipIfAKernelIsGivenHostMemory();
  }
#endif
  client = daemon.emplace(options).Connect();
  queue = client.queue(device);
  for (const Device& found : client.devices()) {
    if (found.vendor == VendorOf(GetParam()) && devices.size() < 3) devices.push_back(found.id);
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
INSTANTIATE_TEST_SUITE_P(Backend, NativeConformance, ::testing::ValuesIn(VendorsWithDrivers()),
                         [](const auto& vendor) { return vendor.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(NativeConformance);

}  // namespace acceld::testing
