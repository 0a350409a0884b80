// Loading a file with the command line.
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>

#include "proto/posix/memory.h"
#include "tests/bench/bytes.h"
#include "tests/bench/rows.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"

namespace acceld::bench {
namespace {

namespace fs = std::filesystem;
using testing::Must;

constexpr uint64_t kFileBytes = 2 * kGiB;
constexpr uint64_t kPartBytes = 16 * kMiB;
constexpr const char* kTmpfs = "/dev/shm";

// Leaves it in the page cache, and clean, so that no write-back runs beside the trials.
void WriteFile(const fs::path& path) {
  const posix::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::vector<std::byte> part(kPartBytes);
  for (uint64_t at = 0; at < kFileBytes; at += kPartBytes) {
    Stamp(part, at / kPartBytes);
    Require(write(file.get(), part.data(), kPartBytes) == kPartBytes, "cannot write the file");
  }
  Require(fsync(file.get()) == 0, "cannot write the file");
}

void RequireFile(std::span<const std::byte> bytes) {
  Require(bytes.size() == kFileBytes, "the result's size is wrong");
  for (uint64_t at = 0; at < kFileBytes; at += kPartBytes) {
    RequireStamp(bytes.subspan(at, kPartBytes), at / kPartBytes);
  }
}

double GigabytesPerSecond(const std::vector<std::string>& command) {
  return kFileBytes / 1e9 / Seconds([&] {
           const testing::Output output = testing::RunProgram(command);
           Require(output.status == 0, output.err.c_str());
         });
}

// Before Linux 6.1 shared memory cannot be given huge pages on request.
double Target() {
  utsname system{};
  std::pair<int, int> version;
  uname(&system);
  std::sscanf(system.release, "%d.%d", &version.first, &version.second);
  return version >= std::pair(6, 1) ? 1.8 : 0.95;
}

}  // namespace

void PutFile(Report& report) {
  const std::string accelctl = testing::BuiltPath("bin/accelctl");
  if (!fs::exists(accelctl)) throw Unavailable("this build has no accelctl");
  const testing::Daemon daemon({.gateway = true});
  const Client client = daemon.Connect();
  const testing::TempDir folder;
  for (const uint64_t room : {fs::space(folder.path()).available, fs::space(kTmpfs).available,
                              client.devices().at(0).total_bytes}) {
    if (room <= kFileBytes) {
      throw Unavailable("it needs 2 GiB in each of the temporary folder, /dev/shm and host:0");
    }
  }
  const fs::path file = folder.path() / "file";
  WriteFile(file);

  const Trial put = [&] {
    const double speed = GigabytesPerSecond(
        {accelctl, "--dir", daemon.dir(), "put", file, "file", "--device", kDevice});
    {
      const Mapping mapping = client.open_name("file").map();
      RequireFile({mapping.data(), mapping.size()});
    }
    client.remove_name("file");
    Require(testing::Eventually([&] { return client.devices().at(0).used_bytes == 0; }),
            "the buffer was not freed");
    return speed;
  };
  const Trial cp = [&] {
    // A file with no name cannot be left behind.
    const posix::Fd copy(open(kTmpfs, O_TMPFILE | O_RDWR, 0600));
    const std::string path = Cat("/proc/self/fd/", copy.get());
    const double speed = GigabytesPerSecond({"cp", file, path});
    const posix::Mapping mapping =
        Must(posix::Mapping::Create(copy.get(), fs::file_size(path), false));
    RequireFile({mapping.data(), mapping.size()});
    return speed;
  };
  report.Compare({"accelctl put 2 GiB", "cp to tmpfs", kGigabytesPerSecond, Target()}, 5, put, cp);
}

}  // namespace acceld::bench
