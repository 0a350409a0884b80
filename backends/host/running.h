// Which host kernel a thread is in, so that a fault can be put down to it.
#pragma once

namespace acceld::backend::host {

namespace running_internal {
// This model never allocates, as the default one may on a thread's first access.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* name = nullptr;
}  // namespace running_internal

// The name of the kernel that the calling thread is in, or null. Safe in a signal handler.
inline const char* RunningKernel() { return running_internal::name; }

}  // namespace acceld::backend::host
