// Which device does a copy or fill, and at which addresses.
#pragma once

#include <optional>

#include "daemon/worker/import.h"

namespace acceld::worker {

struct Route {
  DeviceIndex device;
  // Of the two buffers' first bytes.
  backend::Address dst;
  backend::Address src;
};

// An accelerator does any copy that touches its memory: `wanted`, if there is a choice. None yet
// while addresses are being arranged. Fails if the copy must be staged.
inline Result<std::optional<Route>> FindRoute(const Devices& devices, DeviceIndex wanted,
                                              Import& dst, Import& src) {
  if (dst.on_host() && src.on_host()) {
    return Route{devices.is_host(wanted) ? wanted : devices.first_host(), dst.address(),
                 src.address()};
  }
  if (src.fetcher()) return src.AddressOn(wanted).status();
  const bool by_source = dst.on_host() || (!src.on_host() && src.device() == wanted);
  const DeviceIndex device = by_source ? src.device() : dst.device();
  const std::optional<backend::Address> to = TRY(dst.AddressOn(device));
  const std::optional<backend::Address> from = TRY(src.AddressOn(device));
  if (!to || !from) return std::nullopt;
  return Route{device, *to, *from};
}

// How a copy's bytes travel, as the counters tell them apart.
inline Path PathOf(const Import& dst, const Import& src) {
  const bool between_accelerators =
      !dst.on_host() && !src.on_host() && dst.device() != src.device();
  return between_accelerators ? Path::kPeer : Path::kDirect;
}

}  // namespace acceld::worker
