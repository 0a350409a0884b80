// Timelines and watches. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_TIMELINES_HPP_
#define ACCELD_PARTS_TIMELINES_HPP_

#include <acceld/parts/base.hpp>

namespace acceld {

class Watch : public detail::Shared<acceld_watch, acceld_watch_close> {
 public:
  using Shared::Shared;

  int fd() const { return acceld_watch_fd(get()); }
  bool check() const {
    int done = 0;
    detail::check(acceld_watch_check(get(), &done));
    return done != 0;
  }
};

class Timeline : public detail::Shared<acceld_timeline, acceld_timeline_close> {
 public:
  struct ExportOptions {
    bool signal = false;
  };
  struct PublishOptions {
    bool signal = false;
    bool replace = false;
  };

  using Shared::Shared;

  void signal(uint64_t value) const { detail::check(acceld_timeline_signal(get(), value)); }
  void wait(uint64_t value, Timeout timeout = forever) const {
    detail::check(acceld_timeline_wait(get(), value, timeout.ns()));
  }
  uint64_t value() const {
    uint64_t reached = 0;
    detail::check(acceld_timeline_value(get(), &reached));
    return reached;
  }
  bool can_signal() const { return acceld_timeline_can_signal(get()) != 0; }
  Watch watch(uint64_t value) const { return make<Watch>(acceld_timeline_watch, get(), value); }

  std::string export_token() const { return export_token({}); }
  std::string export_token(ExportOptions options) const {
    acceld_token token;
    detail::check(acceld_timeline_export(get(), options.signal ? ACCELD_SIGNAL : 0, &token));
    return token.text;
  }

  void publish(const std::string& name) const { publish(name, {}); }
  void publish(const std::string& name, PublishOptions options) const {
    detail::check(acceld_timeline_publish(
        get(), detail::c_str(name),
        (options.signal ? ACCELD_SIGNAL : 0) | (options.replace ? ACCELD_REPLACE : 0)));
  }
};

}  // namespace acceld

#endif  // ACCELD_PARTS_TIMELINES_HPP_
