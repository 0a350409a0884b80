// The caller's own pointers and streams. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_INTEROP_HPP_
#define ACCELD_PARTS_INTEROP_HPP_

#include <acceld/parts/timelines.hpp>

namespace acceld {

using PointerInfo = acceld_pointer_info;

inline bool same_object(const std::string& first_token, const std::string& second_token) {
  int same = 0;
  detail::check(
      acceld_token_same_object(detail::c_str(first_token), detail::c_str(second_token), &same));
  return same != 0;
}

class Stream : public detail::Shared<acceld_stream, acceld_stream_close> {
 public:
  using Shared::Shared;

  void wait(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_stream_wait(get(), timeline.get(), value));
  }
  void signal(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_stream_signal(get(), timeline.get(), value));
  }
  void synchronize(Timeout timeout = forever) const {
    detail::check(acceld_stream_synchronize(get(), timeout.ns()));
  }
  void check() const { detail::check(acceld_stream_check(get())); }
};

}  // namespace acceld

#endif  // ACCELD_PARTS_INTEROP_HPP_
