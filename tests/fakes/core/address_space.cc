#include "tests/fakes/core/address_space.h"

#include <sys/mman.h>

#include "proto/base/shape.h"
#include "tests/fakes/core/refusal.h"

namespace acceld::fake {
namespace {

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Whether the CPU may use the range in that way.
bool CpuMay(Access access, uint64_t address, uint64_t size) {
  const uint64_t lead = address % posix::PageBytes();
  return madvise(reinterpret_cast<void*>(address - lead), size + lead,
                 access == Access::kRead ? MADV_POPULATE_READ : MADV_POPULATE_WRITE) == 0;
}

}  // namespace

uint64_t AddressSpace::Reserve(uint64_t size) {
  const std::lock_guard lock(mutex_);
  return ReserveLocked(size);
}

uint64_t AddressSpace::ReserveLocked(uint64_t size) {
  void* area = mmap(nullptr, size + kGranularity, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area == MAP_FAILED) throw OutOfMemory();
  const uint64_t lead = -AddressOf(area) % kGranularity;
  if (lead > 0) munmap(area, lead);
  munmap(static_cast<std::byte*>(area) + lead + size, kGranularity - lead);
  reservations_.emplace(AddressOf(area) + lead, size);
  return AddressOf(area) + lead;
}

void AddressSpace::Free(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  Require(reservations_.contains(address) && ReservedFrom(address) == size,
          "the range is not one whole reservation");
  Require(Meeting(address, size) == regions_.end(), "the reservation is still mapped");
  reservations_.erase(address);
  munmap(reinterpret_cast<void*>(address), size);
}

void AddressSpace::Map(uint64_t address, uint64_t size, std::shared_ptr<const Vram> vram) {
  const std::lock_guard lock(mutex_);
  Require(size > 0 && (address | size) % kGranularity == 0,
          "the address and size must be multiples of the granularity");
  Require(size <= vram->size(), "the range is larger than the allocation");
  Require(size <= ReservedFrom(address), "the range is not reserved");
  Require(Meeting(address, size) == regions_.end(), "the range is mapped already");
  std::byte* data = vram->data();
  regions_[address] = std::make_shared<Region>(Region{size, data, std::move(vram), address});
}

void AddressSpace::Unmap(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  const auto found = WholeMapping(address, size);
  Require(found->second.use_count() == 1, "unfinished work uses the range");
  regions_.erase(found);
}

bool AddressSpace::IsWithinReach(uint64_t address, uint64_t size, int device) {
  const std::lock_guard lock(mutex_);
  const int owner = WholeMapping(address, size)->second->vram->device();
  return machine_.islands.at(device) == machine_.islands.at(owner);
}

void AddressSpace::SetAccess(uint64_t address, uint64_t size, int device, Access access) {
  Require(IsWithinReach(address, size, device), "the device has no peer access to that memory");
  const std::lock_guard lock(mutex_);
  WholeMapping(address, size)->second->access.at(device) = access;
}

bool AddressSpace::Pin(std::byte* host, uint64_t size, int device, Access access) {
  Require(size > 0, "the range is empty");
  Require(CpuMay(access, AddressOf(host), size),
          "the range is not mapped, or is read-only and is not pinned as such");
  const std::lock_guard lock(mutex_);
  if (Meeting(AddressOf(host), size) != regions_.end()) return false;
  const uint64_t device_address = machine_.host_pointer_is_device_pointer
                                      ? AddressOf(host)
                                      : ReserveLocked(RoundUp(size, posix::PageBytes()));
  const auto region = std::make_shared<Region>(Region{size, host, nullptr, device_address});
  for (int user = 0; user < kMaxDevices; ++user) {
    if (device < 0 || user == device) region->access.at(user) = access;
  }
  regions_[AddressOf(host)] = regions_[device_address] = region;
  return true;
}

bool AddressSpace::Unpin(std::byte* host) {
  const std::lock_guard lock(mutex_);
  const auto found = regions_.find(AddressOf(host));
  if (found == regions_.end() || found->second->data != host) return false;
  const Region region = *found->second;
  const bool aliased = region.device_address != AddressOf(host);
  Require(found->second.use_count() == (aliased ? 2 : 1), "unfinished work uses the range");
  regions_.erase(found);
  if (aliased) {
    regions_.erase(region.device_address);
    reservations_.erase(region.device_address);
    munmap(reinterpret_cast<void*>(region.device_address), region.size);
  }
  Require(CpuMay(Access::kRead, AddressOf(host), 1), "the range was unmapped while it was pinned");
  return true;
}

uint64_t AddressSpace::DeviceAddressOf(std::byte* host, int device) {
  const std::lock_guard lock(mutex_);
  const auto found = Meeting(AddressOf(host), 1);
  Require(found != regions_.end() && found->second->vram == nullptr &&
              found->second->access.at(device) != Access::kNone,
          "the address is not pinned for this device");
  return found->second->device_address + (AddressOf(host) - found->first);
}

int AddressSpace::OwnerOf(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto found = Meeting(address, 1);
  return found == regions_.end() ? Operand::kPageable : OperandAt(found, address).device;
}

Operand AddressSpace::Resolve(int device, uint64_t address, uint64_t size, Access needed) {
  const std::lock_guard lock(mutex_);
  const auto found = Meeting(address, size);
  if (found == regions_.end()) {
    Require(CpuMay(needed, address, size), "the range is neither device memory nor host memory");
    return {reinterpret_cast<std::byte*>(address), Operand::kPageable, nullptr};
  }
  const Region& region = *found->second;
  Require(found->first <= address && RangeFits(address - found->first, size, region.size),
          "the range reaches outside its mapping");
  Require(region.access.at(device) != Access::kNone, "the device has no access to the range");
  Require(region.access.at(device) >= needed, "the range is read-only");
  return OperandAt(found, address);
}

std::optional<Operand> AddressSpace::Reach(int device, uint64_t address, uint64_t size,
                                           Access needed) {
  const std::lock_guard lock(mutex_);
  const auto found = Meeting(address, 1);
  if (found == regions_.end()) return std::nullopt;
  const Region& region = *found->second;
  if (found->first != region.device_address || region.access.at(device) < needed ||
      !RangeFits(address - found->first, size, region.size)) {
    return std::nullopt;
  }
  return OperandAt(found, address);
}

Operand AddressSpace::OperandAt(Regions::iterator region, uint64_t address) {
  const auto& [start, found] = *region;
  return {found->data + (address - start), found->vram ? found->vram->device() : Operand::kPinned,
          found, found->vram.get()};
}

AddressSpace::Regions::iterator AddressSpace::Meeting(uint64_t address, uint64_t size) {
  auto found = regions_.lower_bound(address + size);
  if (found == regions_.begin()) return regions_.end();
  --found;
  return found->first + found->second->size > address ? found : regions_.end();
}

AddressSpace::Regions::iterator AddressSpace::WholeMapping(uint64_t address, uint64_t size) {
  const auto found = regions_.find(address);
  Require(found != regions_.end() && found->second->vram && found->second->size == size,
          "the range is not one whole mapping");
  return found;
}

uint64_t AddressSpace::ReservedFrom(uint64_t address) const {
  auto found = reservations_.upper_bound(address);
  if (found == reservations_.begin()) return 0;
  --found;
  const uint64_t end = found->first + found->second;
  return end > address ? end - address : 0;
}

}  // namespace acceld::fake
