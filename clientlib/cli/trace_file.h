// The text of a trace in Chrome's JSON format, which Perfetto's viewer opens, piece by piece. A
// device is a process there, and each of its streams a thread.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "acceld/v1/control.pb.h"

namespace acceld::cli {

class TraceFile {
 public:
  static std::string Head(const v1::DeviceList& devices);
  std::string Body(const v1::TraceEvents& events);
  static std::string Tail();

 private:
  // Names the thread in `text`, if it is new.
  uint64_t ThreadOf(const v1::TraceEvents::Event& event, std::string& text);

  // By device, worker, track, client and queue.
  std::map<std::tuple<uint32_t, uint32_t, uint64_t, uint32_t, uint32_t>, uint64_t> threads_;
  uint64_t threads_named_ = 0;
};

}  // namespace acceld::cli
