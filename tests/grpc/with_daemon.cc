// with_daemon COMMAND...: runs a command beside a daemon of its own, whose folder is in ACCELD_DIR
// and whose broker's pid is in BROKER_PID.
#include <iostream>

#include "tests/support/daemon.h"

int main(int argc, char** argv) {
  using acceld::Cat;
  const acceld::testing::Daemon daemon(
      {.flags = {"--host-devices", "2", "--host-memory", "1G"}, .gateway = true});
  const int status = acceld::testing::Process::Exec(
                         {argv + 1, argv + argc},
                         {Cat("ACCELD_DIR=", daemon.dir()), Cat("BROKER_PID=", daemon.pid())})
                         .Wait();
  if (status != 0) std::cerr << "The daemon's log:\n" << daemon.log();
  return status;
}
