// The vendors' names, which start their devices' ids. Naming them loads nothing.
#pragma once

#include <array>
#include <string_view>

namespace acceld::backend {

inline constexpr std::string_view kCuda = "cuda";
inline constexpr std::string_view kHip = "hip";
inline constexpr std::string_view kZe = "ze";
inline constexpr std::string_view kHost = "host";

// In the order of the node's device table.
inline constexpr std::array kVendors = {kCuda, kHip, kZe, kHost};

}  // namespace acceld::backend
