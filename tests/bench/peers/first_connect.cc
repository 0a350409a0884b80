// Prints the microseconds that a new process takes to connect to the daemon in a given folder.
#include <cstdio>

#include "tests/bench/bytes.h"
#include "tests/bench/harness.h"

int main(int argc, char** argv) {
  using acceld::bench::Require;
  Require(argc == 2, "the argument is the daemon's folder");
  acceld::Client client;
  const double seconds =
      acceld::bench::Seconds([&] { client = acceld::connect({.dir = argv[1]}); });
  Require(client.devices().at(0).id == acceld::bench::kDevice, "the device is missing");
  std::printf("%f\n", seconds * 1e6);
}
