// accelctl put and get.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "proto/base/sizes.h"
#include "tests/cli/fixture.h"

namespace acceld::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// Several pieces, and a ragged last one.
constexpr char kMakeBig[] = "head -c 43000001 /dev/urandom >big; ";

TEST_F(Accelctl, PutAndGetCarryFilesOfEverySize) {
  EXPECT_THAT(Shell(R"(
      for size in 0 1 131071 131072 8388608 8388609 25000001; do
        head -c $size /dev/urandom >in
        accelctl put in data --replace
        accelctl get data out
        cmp in out
      done)"),
              Succeeds());
}

TEST_F(Accelctl, PutPublishesWhatLibacceldReads) {
  EXPECT_THAT(Run({"put", "-", "first"}, "hello").out,
              StartsWith("published \"first\" on host:0: 5 B in "));
  const Client client = daemon_.Connect();
  EXPECT_THAT(Run({"put", "-", "second", "--device", client.devices()[1].uuid, "--json"}, "hi").out,
              AllOf(HasSubstr(R"("device": "host:1")"), HasSubstr(R"("size": 2,)")));
  const Buffer buffer = client.open_name("first");
  std::string text(buffer.size(), '\0');
  buffer.read_into(text);
  EXPECT_EQ(text, "hello");
  EXPECT_FALSE(buffer.writable());
}

TEST_F(Accelctl, PutAndGetWorkThroughPipesAndDevices) {
  EXPECT_THAT(Shell(Cat(kMakeBig, R"(
      cat big | accelctl put - piped
      accelctl get piped - | cmp - big
      accelctl get piped /dev/stdout --json | cmp - big
      accelctl get piped /dev/null
      mkfifo fifo
      cmp fifo big & accelctl get piped fifo
      wait $!
      test -p fifo)")),
              Succeeds());
}

TEST_F(Accelctl, PutReadsFilesWhoseSizeMisleads) {
  EXPECT_THAT(Shell(Cat(kMakeBig, R"(
      accelctl put /proc/version version
      accelctl get version - | cmp - <(cat /proc/version)
      { head -c 10 >/dev/null; accelctl put - rest; } <big
      accelctl get rest - | cmp - <(tail -c +11 big))")),
              Succeeds());
}

TEST_F(Accelctl, PutRefusesATakenNameBeforeReading) {
  ASSERT_THAT(Run({"put", "-", "taken"}, "old"), Succeeds());
  // Opening a FIFO that nobody writes would block.
  EXPECT_THAT(Shell("mkfifo fifo; accelctl put fifo taken"), Complains(1, "--replace"));
  EXPECT_EQ(Run({"get", "taken", "-"}).out, "old");
  EXPECT_THAT(Run({"put", "-", "taken", "--replace"}, "new"), Succeeds());
  EXPECT_EQ(Run({"get", "taken", "-"}).out, "new");
}

TEST_F(Accelctl, AFailedPutPublishesNothing) {
  ASSERT_THAT(Run({"put", "-", "kept"}, "old"), Succeeds());
  const auto put = [&](const std::string& arguments) {
    return Shell("truncate -s 65M huge; accelctl put --replace " + arguments);
  };
  EXPECT_THAT(put("absent kept"), Complains(1, "\"absent\": No such file"));
  EXPECT_THAT(put(". kept"), Complains(1, "Is a directory"));
  EXPECT_THAT(put("huge kept"), Complains(1, "65.0 MiB"));
  EXPECT_THAT(put("/dev/zero kept"), Complains(1, "longer than"));
  EXPECT_THAT(put("- kept <&-"), Complains(1, "cannot read standard input"));
  EXPECT_THAT(put("huge kept --device cuda:9"), Complains(1, "host:0, host:1"));
  EXPECT_THAT(put("/dev/null ''"), Complains(1, "name"));
  EXPECT_EQ(Run({"get", "kept", "-"}).out, "old");
  EXPECT_EQ(daemon_.Connect().names().size(), 1);
}

TEST_F(Accelctl, PutSaysThatReplacingNeedsRoomForBothCopies) {
  ASSERT_THAT(Shell("truncate -s 40M big; accelctl put big big"), Succeeds());
  EXPECT_THAT(Shell("accelctl put big big --replace"), Complains(1, "room for both"));
  EXPECT_THAT(Shell("accelctl put <(cat big 2>&-) big --replace"), Complains(1, "room for both"));
  EXPECT_THAT(Shell("accelctl put big other --replace").err,
              AllOf(HasSubstr("in use"), Not(HasSubstr("room for both"))));
}

TEST_F(Accelctl, PutNamesDevicesAsTheDaemonDoes) {
  const std::string uuid = daemon_.Connect().devices()[1].uuid;
  EXPECT_THAT(Shell(Cat("uuid=", uuid, "; accelctl put /dev/null a --device ${uuid^^}")).out,
              HasSubstr("on host:1"));
  EXPECT_THAT(Run({"put", "-", "b", "--device", "cuda:0"}), Complains(1, "; cuda: "));
}

// From here on this process finds that its writes never reach the disk.
bool MakeSyncingFail() {
  sock_filter steps[] = {
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_fdatasync},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EIO},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  };
  const sock_fprog filter{std::size(steps), steps};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

TEST_F(Accelctl, GetReplacesAFileOnlyOnceTheDataIsOnTheDisk) {
  ASSERT_THAT(Shell("echo new | accelctl put - text; echo old >out"), Succeeds());
  Process get([&](const Line&) {
    if (!MakeSyncingFail()) _exit(2);
    Become(
        {BuiltPath("bin/accelctl"), "--dir", daemon_.dir(), "get", "text", folder_.path() / "out"},
        {});
  });
  EXPECT_EQ(get.Wait(), 1);
  EXPECT_EQ(Shell("ls -A; cat out").out, "out\nold\n");
}

TEST_F(Accelctl, AFailedGetLeavesTheFileAsItWas) {
  ASSERT_THAT(Shell(Cat(kMakeBig, "accelctl put big big; rm big; echo old >out")), Succeeds());
  daemon_.Connect().timeline().publish("timeline", {.signal = true});
  EXPECT_THAT(Shell("accelctl get absent out"), Complains(1, "\"absent\""));
  EXPECT_THAT(Shell("accelctl get timeline out"), Complains(1, "timeline"));
  EXPECT_THAT(Shell("ulimit -f 1000; accelctl get big out"), Complains(1, "File too large"));
  EXPECT_THAT(Shell("ulimit -f 1000; accelctl get big new"), Complains(1, "File too large"));
  EXPECT_THAT(Shell("accelctl get big no/folder"), Complains(1, "No such file"));
  EXPECT_THAT(Shell("accelctl get big ."), Complains(1, "Is a directory"));
  EXPECT_THAT(Shell("accelctl get big /dev/full"), Complains(1, "No space left"));
  EXPECT_THAT(Shell("accelctl get big - >&-"), Complains(1, "cannot write standard output"));
  EXPECT_EQ(Shell("ls -A; cat out").out, "out\nold\n");
}

TEST_F(Accelctl, GetKeepsModesAndLinksAndAppendsToStandardOutput) {
  ASSERT_THAT(Run({"put", "-", "text"}, "new\n"), Succeeds());
  EXPECT_EQ(
      Shell(R"(
      umask 022
      echo a longer old text >file; chmod 640 file; ln -s file link; ln -s made dangling
      accelctl get text link >/dev/null
      accelctl get text dangling >/dev/null
      accelctl get text /dev/stdout >>made
      stat -c '%n %a %F' file link made; cat file made)")
          .out,
      "file 640 regular file\nlink 777 symbolic link\nmade 644 regular file\nnew\nnew\nnew\n");
}

// How much a process has read and written.
uint64_t BytesMoved(pid_t pid) {
  std::string label;
  uint64_t read = 0;
  uint64_t written = 0;
  std::ifstream(Cat("/proc/", pid, "/io")) >> label >> read >> label >> written;
  return read + written;
}

// A terminal as accelctl's standard error.
class OnATerminal : public Accelctl {
 protected:
  OnATerminal() { Plug(80); }

  void Plug(uint16_t columns) {
    const winsize size{.ws_row = 24, .ws_col = columns};
    int master = -1;
    int slave = -1;
    EXPECT_EQ(openpty(&master, &slave, nullptr, nullptr, &size), 0);
    screen_ = posix::Fd(master);
    terminal_ = posix::Fd(slave);
  }

  Process Start(const std::vector<std::string>& arguments) {
    return Process([&](const Line&) {
      dup2(terminal_.get(), STDERR_FILENO);
      std::vector<std::string> command = {BuiltPath("bin/accelctl"), "--dir", daemon_.dir()};
      command.insert(command.end(), arguments.begin(), arguments.end());
      Become(command, {});
    });
  }

  // Stops the terminal, as Ctrl-S does, which holds the transfer at its first bar.
  Process StartHeld(const std::vector<std::string>& arguments) {
    tcflow(terminal_.get(), TCOOFF);
    Process accelctl = Start(arguments);
    EXPECT_TRUE(Eventually([&] { return BytesMoved(accelctl.pid()) >= 8 * kMiB; }));
    return accelctl;
  }

  // What has been drawn by the time that the program ends. The next gets a new terminal.
  std::string Drawn() {
    terminal_ = {};
    std::string text;
    for (char letter = 0; read(screen_.get(), &letter, 1) == 1;) text += letter;
    Plug(80);
    return text;
  }

  posix::Fd screen_;
  posix::Fd terminal_;
  const std::string big_ = folder_.path() / "big";
};

TEST_F(OnATerminal, PutAndGetDrawABarAndEraseIt) {
  ASSERT_THAT(Shell(kMakeBig), Succeeds());
  for (const auto& arguments :
       {std::vector<std::string>{"put", big_, "big"}, {"get", "big", big_}}) {
    Process accelctl = Start(arguments);
    EXPECT_THAT(Drawn(), AllOf(StartsWith("\r[#"), HasSubstr("...] "),
                               HasSubstr("###] 100%  41.0 MiB of 41.0 MiB"), EndsWith("\r\x1b[K")));
    EXPECT_EQ(accelctl.Wait(), 0);
  }
}

TEST_F(OnATerminal, TheBarFitsANarrowOne) {
  ASSERT_THAT(Shell(kMakeBig), Succeeds());
  Plug(18);
  const Process accelctl = Start({"put", big_, "big"});
  EXPECT_THAT(Drawn(), HasSubstr("\r[] 100%  41.0 MiB\x1b[K"));
}

TEST_F(OnATerminal, PutRefusesAFileThatChangesMeanwhile) {
  for (const char* change : {"echo more >>big", "truncate -s 1M big"}) {
    ASSERT_THAT(Shell(kMakeBig), Succeeds());
    Process accelctl = StartHeld({"put", big_, "big"});
    ASSERT_THAT(Shell(change), Succeeds());
    tcflow(terminal_.get(), TCOON);
    EXPECT_THAT(Drawn(), HasSubstr("changed while it was being read"));
    EXPECT_EQ(accelctl.Wait(), 1);
  }
  EXPECT_TRUE(daemon_.Connect().names().empty());
}

TEST_F(OnATerminal, AKilledGetLeavesTheFileAsItWas) {
  ASSERT_THAT(Shell(Cat(kMakeBig, "accelctl put big big; echo old >big")), Succeeds());
  StartHeld({"get", "big", big_}).Kill();
  EXPECT_EQ(Shell("cat big").out, "old\n");
}

}  // namespace
}  // namespace acceld::testing
