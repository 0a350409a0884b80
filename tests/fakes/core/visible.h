// The variables with which a process chooses among a vendor's devices.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "tests/fakes/core/board.h"

namespace acceld::fake {

inline std::vector<int> AllDevices(const Machine& machine) {
  std::vector<int> all(machine.devices);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Those of `devices` that the variable lists, if it is set, by their places there or by UUIDs,
// which may be cut short. The list ends at the first entry that names no further device.
inline std::vector<int> Chosen(const char* variable, const std::vector<int>& devices,
                               std::string (*uuid_of)(int device)) {
  const char* list = std::getenv(variable);
  if (list == nullptr) return devices;
  std::vector<int> chosen;
  std::istringstream words(list);
  for (std::string word; std::getline(words, word, ',');) {
    const auto named = std::find_if(devices.begin(), devices.end(), [&](const int& device) {
      return word == std::to_string(&device - devices.data()) ||
             (word.size() > 5 && uuid_of(device).starts_with(word));
    });
    if (named == devices.end() || std::count(chosen.begin(), chosen.end(), *named) > 0) break;
    chosen.push_back(*named);
  }
  return chosen;
}

}  // namespace acceld::fake
