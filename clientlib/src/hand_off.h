// The library's thread and the application's take turns on private memory, in an order that the
// worker keeps. ThreadSanitizer cannot see into another process, so it is told. In any other build
// these calls are nothing.
#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace acceld::client {

class HandOff {
 public:
#ifdef __SANITIZE_THREAD__
  void Give() { __tsan_release(this); }
  void Take() { __tsan_acquire(this); }
#else
  void Give() {}
  void Take() {}
#endif
};

inline HandOff to_courier;
inline HandOff from_courier;

}  // namespace acceld::client
