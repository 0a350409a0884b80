// accelctl's commands. Each prints its own result. Failures of libacceld are thrown.
#pragma once

#include <string>

#include "acceld/v1/messages.pb.h"
#include "clientlib/cli/options.h"
#include "proto/base/result.h"

namespace acceld::cli {

Status Devices(const Options& options);
Status Topology(const Options& options);
Status Ps(const Options& options);
Status Ls(const Options& options);
Status Rm(const Options& options, const v1::RemoveNameRequest& request);

// Also accelctl's exit status.
enum class Verdict { kReady = 0, kWarning = 1, kCritical = 2 };

// A daemon that is absent or silent is critical. Fails only if the daemon finds the request wrong.
Result<Verdict> Health(const Options& options, const v1::HealthRequest& request);

struct PutRequest {
  std::string file;
  std::string name;
  std::string device;  // Empty: the first one listed.
  bool replace = false;
};

Status Put(const Options& options, const PutRequest& request);
Status Get(const Options& options, const std::string& name, const std::string& file);

// Goes on for `duration`, or for ever if that is negative, unless a signal asks it to stop.
Status Trace(const Options& options, const std::string& file, Duration duration);

}  // namespace acceld::cli
