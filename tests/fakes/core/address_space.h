// A process's unified address space, as fake devices see it. Device addresses lie in ranges that
// the CPU cannot touch, and the bytes behind them are mapped elsewhere.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/fakes/core/vram.h"

namespace acceld::fake {

enum class Access : uint8_t { kNone, kRead, kReadWrite };

// Bytes that work may use. Unmapping them while this exists is a breach.
struct Operand {
  static constexpr int kPinned = -1;
  static constexpr int kPageable = -2;

  std::byte* data;
  int device;  // Or one of the above.
  std::shared_ptr<const void> use;
  const Vram* vram = nullptr;
};

// Safe from any thread. Calls throw Breach and OutOfMemory.
class AddressSpace {
 public:
  explicit AddressSpace(const Machine& machine) : machine_(machine) {}

  uint64_t Reserve(uint64_t size);
  void Free(uint64_t address, uint64_t size);

  // No device has access at first.
  void Map(uint64_t address, uint64_t size, std::shared_ptr<const Vram> vram);
  void Unmap(uint64_t address, uint64_t size);
  // Whether a mapping is of the device's own memory or a peer's, as SetAccess requires.
  bool IsWithinReach(uint64_t address, uint64_t size, int device);
  void SetAccess(uint64_t address, uint64_t size, int device, Access access);

  // Returns false if some of the range is pinned already. `device` is -1 for all of them.
  bool Pin(std::byte* host, uint64_t size, int device, Access access);
  // Returns false unless a pinned range starts there.
  bool Unpin(std::byte* host);
  uint64_t DeviceAddressOf(std::byte* host, int device);

  // The device whose memory is there, or one of Operand's two other kinds.
  int OwnerOf(uint64_t address);

  Operand Resolve(int device, uint64_t address, uint64_t size, Access needed);
  // As a kernel meets memory: nothing if the device would fault there.
  std::optional<Operand> Reach(int device, uint64_t address, uint64_t size, Access needed);

 private:
  struct Region {
    uint64_t size;
    std::byte* data;
    std::shared_ptr<const Vram> vram;  // Null for pinned memory.
    uint64_t device_address;
    std::array<Access, kMaxDevices> access{};
  };
  using Regions = std::map<uint64_t, std::shared_ptr<Region>>;

  uint64_t ReserveLocked(uint64_t size);
  static Operand OperandAt(Regions::iterator region, uint64_t address);
  // The last region that has some of the range, or end().
  Regions::iterator Meeting(uint64_t address, uint64_t size);
  Regions::iterator WholeMapping(uint64_t address, uint64_t size);
  // How many bytes of a reservation lie from `address` on.
  uint64_t ReservedFrom(uint64_t address) const;

  const Machine& machine_;
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> reservations_;  // Sizes by address.
  Regions regions_;                            // Pinned memory is here under both of its addresses.
};

}  // namespace acceld::fake
