// The G rows in a build without CUDA.
#include "backends/registry.h"
#include "backends/vendors.h"
#include "tests/bench/harness.h"

int main(int argc, char** argv) {
  const auto say_why = [](acceld::bench::Report&) {
    throw acceld::bench::Unavailable(
        acceld::backend::Load(acceld::backend::kCuda, {}).status().message());
  };
  return acceld::bench::Main(argc, argv,
                             {{"G1", say_why},
                              {"G2", say_why},
                              {"G3", say_why},
                              {"G4", say_why},
                              {"G5", say_why},
                              {"G6", say_why}});
}
