// Prints results on standard output, for people or as one JSON object.
#pragma once

#include <cstdint>
#include <string>

#include "acceld/v1/messages.pb.h"
#include "proto/base/clock.h"

namespace acceld::cli {

// What `put` or `get` has done.
struct Transfer {
  bool to_device;
  std::string name;
  std::string file;
  std::string device;
  uint64_t bytes;
  Duration time;
};

// What `trace` has done.
struct Traced {
  std::string file;
  uint64_t events = 0;
  uint64_t lost = 0;
};

void Report(const v1::DeviceList& list, bool json);
void ReportTopology(const v1::DeviceList& list);
void Report(const v1::ClientList& list, bool json);
void Report(const v1::NameList& list, bool json);
void Report(const v1::RemoveNameRequest& removed, bool json);
void Report(const v1::Health& health, bool json);
void Report(const Transfer& transfer, bool json);
// For people it goes to standard error, like the line that says that the trace has started.
void Report(const Traced& traced, bool json);

// With its quotes.
std::string JsonString(const std::string& text);

// "1.5 GiB/s"
std::string FormatRate(uint64_t bytes, Duration time);

}  // namespace acceld::cli
