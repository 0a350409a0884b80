// The releases of Intel's driver that the fake imitates, for Machine::driver_version.
//
//                             kRelease2023              kRelease2026
//   system memory             cannot be mapped          can, for a context's first device
//   an import's descriptor    stays open                is closed
//   peers                     are tiles of one card     are cards, and others have another driver
//   freed memory              goes                      is reused, if only one device is visible
//   a null pointer argument   must be passed as none    may be passed by value
//   a copy before a barrier   crashes between the host  works
//                             and imported memory
#pragma once

namespace acceld::fake::ze {

inline constexpr int kRelease2026 = 0;
inline constexpr int kRelease2023 = 26918;  // The number of its build.

// A counter: the commands given to engines that run kernels.
inline constexpr const char* kComputeCommands = "compute commands";

}  // namespace acceld::fake::ze
