// Devices, and each thread's current one.
#include <cstdio>

#include "tests/fakes/hip/state.h"

namespace acceld::fake::hip {
namespace {

thread_local int current_ordinal = 0;

int Attribute(int attribute) {
  switch (attribute) {
    case kMaxBlockX:
    case kMaxBlockY:
    case kMaxBlockZ:
      return kMaxThreads;
    case kMaxGridX:
      return INT32_MAX;
    case kMaxGridY:
    case kMaxGridZ:
      return UINT16_MAX;
    case kMaxPitch:
      return state().machine.max_pitch;
    case kMemoryBusBits:
      return 4096;
    case kMemoryKilohertz:
      return 1'600'000;
    case kManagesVirtualMemory:
      return state().machine.shares_memory;
    default:
      throw Breach("the fake does not model this attribute");
  }
}

}  // namespace

int DeviceAt(int ordinal) {
  Require(ordinal >= 0 && ordinal < std::ssize(state().visible), "there is no such device",
          kInvalidDevice);
  return state().visible[ordinal];
}

int CurrentDevice() { return DeviceAt(current_ordinal); }

Error hipRuntimeGetVersion(int* version) {
  return Serve(__func__, [&] { *version = state().version; });
}

Error hipInit(unsigned flags) {
  return Serve(__func__, [&] { Require(flags == 0, "the flags must be 0"); });
}

Error hipGetDeviceCount(int* count) {
  return Serve(__func__, [&] { *count = static_cast<int>(state().visible.size()); });
}

Error hipGetDevice(int* ordinal) {
  return Serve(__func__, [&] { *ordinal = current_ordinal; });
}

Error hipSetDevice(int ordinal) {
  return Serve(__func__, [&] {
    DeviceAt(ordinal);
    current_ordinal = ordinal;
  });
}

Error hipSetDeviceFlags(unsigned flags) {
  return Serve(__func__,
               [&] { state().waits_asleep.at(CurrentDevice()) = flags == kScheduleBlocking; });
}

Error hipDeviceGetName(char* name, int room, int ordinal) {
  return Serve(__func__, [&] {
    DeviceAt(ordinal);
    std::snprintf(name, room, "Fake HIP device");
  });
}

// Text without its "GPU-", and with no terminator unless it is short.
Error hipDeviceGetUuid(Uuid* uuid, int ordinal) {
  return Serve(__func__, [&] {
    *uuid = {};
    UuidOf(DeviceAt(ordinal)).copy(uuid->text.data(), uuid->text.size(), 4);
  });
}

Error hipDeviceGetPCIBusId(char* id, int room, int ordinal) {
  return Serve(__func__, [&] { std::snprintf(id, room, "0000:b%d:00.0", DeviceAt(ordinal)); });
}

Error hipDeviceGetAttribute(int* value, int attribute, int ordinal) {
  return Serve(__func__, [&] {
    DeviceAt(ordinal);
    *value = Attribute(attribute);
  });
}

Error hipDeviceTotalMem(size_t* bytes, int ordinal) {
  return Serve(__func__, [&] {
    DeviceAt(ordinal);
    *bytes = state().machine.device_bytes;
  });
}

Error hipDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return Serve(__func__, [&] {
    const auto& islands = state().machine.islands;
    *can = islands.at(DeviceAt(ordinal)) == islands.at(DeviceAt(peer)) && ordinal != peer;
  });
}

Error hipDeviceSynchronize() {
  return Serve(__func__, [] {
    FinishDevice(CurrentDevice());
    return Health();
  });
}

}  // namespace acceld::fake::hip
