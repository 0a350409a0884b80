// The GPU bundle, made from this build and then moved, on the fake driver and with no GPU.
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/fakes/fake_cuda.h"
#include "tests/support/expect.h"

namespace acceld::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class BundleTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const Output made = RunProgram({ACCELD_MAKE_BUNDLE, BuiltPath(""), "--into", folder.path()});
    ASSERT_EQ(made.status, 0) << made.err;
    fs::rename(folder.path() / "gpu-bundle", bundle);
  }

  Output Run(const std::vector<std::string>& environment) {
    Output output = RunProgram({bundle / "run", "--json", folder.path() / "out.json"}, environment);
    results = nlohmann::json::parse(std::ifstream(folder.path() / "out.json"));
    return output;
  }

  std::vector<std::string> Ids(const char* part, const std::string& result = "") const {
    std::vector<std::string> ids;
    for (const nlohmann::json& row : results.at(part).at("rows")) {
      if (row.value("result", "") == result) ids.push_back(row.at("id"));
    }
    return ids;
  }

  TempDir folder;
  fs::path bundle = folder.path() / "moved here";
  nlohmann::json results;
};

TEST_F(BundleTest, PassesOnTheFakeAndListsWhatItSkipped) {
  // The benchmarks' direct peers fill their streams, and may block.
  const FakeCuda fake{{.queue_calls = UINT64_MAX, .queue_copies = UINT64_MAX}};
  const Output output = Run(fake.environment());
  ASSERT_EQ(output.status, 0) << output.out << output.err;
  EXPECT_THAT(Ids("checks", "passed"),
              ElementsAre("GPU", "F1", "F2a", "F2b", "F3a", "F3b", "F4a", "F5", "F6a", "F6b", "K1",
                          "K2", "K3", "K4", "K5", "K6", "K7", "M1", "M2"));
  EXPECT_THAT(Ids("checks", "skipped"), ElementsAre("F4b"));
  EXPECT_THAT(Ids("bench"),
              ElementsAre("G1", "G1", "G1", "G1", "G2", "G3", "G3", "G4", "G4", "G5", "G6", "G6"));
  EXPECT_FALSE(results.at("conformance").at("rows").empty());
}

TEST_F(BundleTest, EveryPartFailsWithoutAGpu) {
  const Output output = Run({"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, HasSubstr("NVIDIA"));
  for (const char* part : {"checks", "conformance", "bench"}) {
    EXPECT_EQ(results.at(part).at("passed"), false) << part;
  }
}

TEST_F(BundleTest, TakesOnlyTheCAndCxxRuntimesFromTheMachine) {
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(bundle)) {
    if (file.is_directory() || file.path().filename() == "run" ||
        file.path().filename().string().starts_with("cuda."))
      continue;
    std::istringstream lines(
        RunProgram({"ldd", file.path()}, {"LD_LIBRARY_PATH=" + (bundle / "lib").string()}).out);
    for (std::string line; std::getline(lines, line);) {
      EXPECT_THAT(
          line, ::testing::AnyOf(
                    HasSubstr(bundle),
                    ::testing::ContainsRegex(
                        R"(statically linked|vdso|ld-linux|lib(c|m|resolv|stdc\+\+|gcc_s)\.so)")));
    }
  }
}

TEST(GpuBench, ListsItsRowsAsNotMeasuredWithoutAGpu) {
  const Output output = RunProgram({BuiltPath("tests/gpu_bench")}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.out, ::testing::ContainsRegex("G5 +not measured: .*NVIDIA"));
}

}  // namespace
}  // namespace acceld::testing
