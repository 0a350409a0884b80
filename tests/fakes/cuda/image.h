// What the fake reads in a module: its kernels' names and what they declare, and none of their
// code.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace acceld::fake::cuda {

// The fake's GPUs have the limits of compute capability 9.0.
inline constexpr int kArchitecture = 90;
inline constexpr uint32_t kMaxThreads = 1024;
inline constexpr std::array<uint32_t, 3> kMaxGrid = {INT32_MAX, 65535, 65535};
inline constexpr std::array<uint32_t, 3> kMaxBlock = {1024, 1024, 64};
inline constexpr uint32_t kMaxSharedBytes = 227 * 1024;

struct Declaration {
  struct Variable {
    uint32_t bytes;
    uint32_t alignment;
  };

  std::vector<Variable> parameters{};
  // These are read from PTX only.
  uint32_t shared_bytes = 0;
  uint32_t max_threads = kMaxThreads;
  std::array<uint32_t, 3> required_block{};
  std::array<uint32_t, 3> cluster{};
};

using Declarations = std::map<std::string, Declaration>;

// The driver's answer to a module that it cannot use. It is no breach.
struct BadImage {
  int error;
  std::string log{};
};

// Like the driver, it believes the image's headers about its length. These two throw BadImage.
Declarations ReadImage(const void* image, int driver_version);
Declarations ReadPtx(std::string_view text, int driver_version);

}  // namespace acceld::fake::cuda
