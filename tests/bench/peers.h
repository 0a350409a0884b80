// Starts the peers that are other people's software. Their programs are in peers/.
#pragma once

#include <string>
#include <vector>

#include "tests/bench/team.h"

namespace acceld::bench {

// Open MPI over shared memory, with one rank pinned to each of `cpus`.
Team StartMpi(const std::vector<int>& cpus);

// iceoryx's daemon.
class Roudi {
 public:
  // Throws Unavailable if it does not start, as when the machine runs one already.
  Roudi();
  ~Roudi();

  // One process on each of `cpus`, which must end before this does.
  Team StartClients(const std::vector<int>& cpus) const;

 private:
  testing::TempDir folder_;
  testing::Process process_;
};

}  // namespace acceld::bench
