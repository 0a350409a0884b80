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

void Report(const v1::DeviceList& list, bool json);
void Report(const v1::ClientList& list, bool json);
void Report(const v1::NameList& list, bool json);
void Report(const v1::RemoveNameRequest& removed, bool json);
void Report(const v1::Health& health, bool json);
void Report(const Transfer& transfer, bool json);

// "1.5 GiB/s"
std::string FormatRate(uint64_t bytes, Duration time);

}  // namespace acceld::cli
