// Whether the node is fit for work, from the evidence and from what the caller expects of it.
#pragma once

#include <span>

#include "acceld/v1/messages.pb.h"
#include "daemon/health/inventory.h"

namespace acceld::health {

// `known` are the devices that the daemon serves. One is ready while its driver still lists it.
v1::Health Judge(const v1::DeviceList& known, std::span<const Evidence> evidence,
                 const v1::HealthRequest& request);

}  // namespace acceld::health
