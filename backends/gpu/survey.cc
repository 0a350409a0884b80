#include "backends/gpu/survey.h"

#include <algorithm>
#include <tuple>

namespace acceld::backend::gpu {

Result<std::vector<DeviceInfo>> Survey(
    std::vector<DeviceInfo> gpus, const std::function<Result<bool>(int user, int owner)>& reaches) {
  for (int user = 0; user < std::ssize(gpus); ++user) {
    for (int owner = 0; owner < std::ssize(gpus); ++owner) {
      if (owner != user && TRY(reaches(user, owner))) gpus[user].peers.push_back(gpus[owner].uuid);
    }
  }
  std::sort(gpus.begin(), gpus.end(), [](const DeviceInfo& a, const DeviceInfo& b) {
    return std::tie(a.pci_address, a.uuid) < std::tie(b.pci_address, b.uuid);
  });
  return gpus;
}

}  // namespace acceld::backend::gpu
