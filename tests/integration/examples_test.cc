// The examples, the demo and the systemd unit work as they are shipped.
#include <fstream>

#include "tests/integration/fixture.h"

namespace acceld::testing {
namespace {

using ::testing::HasSubstr;

TEST(Examples, CProgramPublishesAndReadsBack) {
  const Daemon daemon;
  const Output output = RunProgram({BuiltPath("examples/share")}, {"ACCELD_DIR=" + daemon.dir()});
  EXPECT_EQ(output.out, "byte 1000 is 42\n") << output.err;
  EXPECT_EQ(output.status, 0);
}

TEST(Examples, HeatAgreesWithASerialRunOnAnyNumberOfDevices) {
  const Daemon daemon({.flags = {"--host-devices", "3"}});
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), BuiltPath("examples/heat"));
    return RunProgram(arguments, {"ACCELD_DIR=" + daemon.dir()});
  };
  std::vector<std::string> devices;
  for (const size_t count : {1, 2, 7}) {
    while (devices.size() < count) devices.push_back(Cat("host:", devices.size() % 3));
    const Output output = run(devices);
    EXPECT_EQ(output.out, Cat("500 steps on ", count, " strips agree with the serial run\n"));
    EXPECT_EQ(output.status, 0) << output.err;
  }
  EXPECT_THAT(run({daemon.Connect().devices()[1].uuid, "host:0"}).out, HasSubstr("strips agree"));
  EXPECT_THAT(run({"--dot", "host:0", "host:1"}).out, HasSubstr("left rim"));
  EXPECT_THAT(run({"host:0", "host:3"}).err, HasSubstr("there is no device \"host:3\""));
}

#ifdef ACCELD_HAS_GATEWAY
Output RunDemo(const std::string& file) {
  return RunProgram({ACCELD_SOURCE_DIR "/clientlib/examples/demo/run", BuiltPath(""), file});
}

TEST(Examples, DemoPassesFilesOfAnySizeAndName) {
  const TempDir dir;
  for (const size_t size : {size_t{0}, size_t{1}, 20 * kMiB + 7}) {
    const std::string path = dir.path() / "a $file's \"name\"";
    const Bytes data = RandomBytes(size, size);
    std::ofstream(path).write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
    const Output output = RunDemo(path);
    EXPECT_THAT(output.out, HasSubstr(Cat("The checksums agree. ", size, " bytes"))) << output.err;
    EXPECT_EQ(output.status, 0) << output.out << output.err;
  }
}

TEST(Examples, DemoRefusesWhatItCannotLoadWhole) {
  EXPECT_THAT(RunDemo("/no/such/file").err, HasSubstr("not a regular file"));
  const Output lying_size = RunDemo("/proc/version");
  EXPECT_THAT(lying_size.err, HasSubstr("cannot read the file as a whole"));
  EXPECT_NE(lying_size.status, 0);
}
#endif

TEST(SystemdUnit, PassesSystemdsOwnCheck) {
  const TempDir dir;
  const std::string unit = dir.path() / "acceld.service";
  std::ofstream(unit) << RunProgram(
                             {"sed",
                              Cat("s|/usr/bin/acceld|", BuiltPath("bin/acceld").string(), "|"),
                              ACCELD_SOURCE_DIR "/deploy/systemd/acceld.service"})
                             .out;
  const Output output = RunProgram({"systemd-analyze", "verify", "--recursive-errors=no", unit});
  EXPECT_EQ(output.status, 0) << output.err;
}

}  // namespace
}  // namespace acceld::testing
