// The gRPC services, as tables of handlers. Each refers to its arguments for as long as it is used.
#pragma once

#include "daemon/gateway/call.h"

namespace acceld::gateway {

class Observer;
class Sessions;

inline constexpr char kAcceldService[] = "acceld.v1.Acceld";

Methods AcceldService(Observer& observer, Sessions& sessions);

// grpc.health.v1. The service "" is the node, which serves unless its verdict is critical.
// kAcceldService serves whenever the broker answers.
Methods HealthService(Observer& observer);

}  // namespace acceld::gateway
