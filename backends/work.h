// What a device can be asked to do. All of it has been checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "proto/base/geometry.h"
#include "proto/base/shape.h"

namespace acceld::backend {

// An address as one device's streams understand it.
using Address = uint64_t;

// A copy that is not empty and lies within one Memory on each side. No byte is both read and
// written, though the blocks of the two sides may interleave. The source's stride may be less than
// a block, even 0.
struct Transfer {
  Address dst;
  Address src;
  Shape shape;
};

// Not empty, and within one Memory.
struct Filling {
  Address dst;
  uint64_t size;
  uint8_t value;
};

// A kernel's arguments, each as the bytes that the kernel receives. A view is an Address.
class Arguments {
 public:
  // Room for that many pointers or ordinary scalars.
  void Reserve(size_t count) {
    places_.reserve(count);
    bytes_.reserve(count * kAlignment);
  }

  void Add(std::span<const std::byte> value) {
    const size_t offset = (bytes_.size() + kAlignment - 1) / kAlignment * kAlignment;
    places_.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(value.size())});
    bytes_.resize(offset);
    bytes_.insert(bytes_.end(), value.begin(), value.end());
  }

  size_t size() const { return places_.size(); }

  // Aligned for any fundamental type. It stays in place when this object is moved.
  std::span<const std::byte> operator[](size_t index) const {
    return {bytes_.data() + places_[index].offset, places_[index].size};
  }

  // A pointer to each, as drivers take them.
  std::vector<void*> Pointers() const {
    std::vector<void*> pointers(size());
    for (size_t i = 0; i < size(); ++i) pointers[i] = const_cast<std::byte*>((*this)[i].data());
    return pointers;
  }

 private:
  static constexpr size_t kAlignment = alignof(std::max_align_t);

  struct Place {
    uint32_t offset;
    uint32_t size;
  };

  std::vector<std::byte> bytes_;
  std::vector<Place> places_;
};

// One function of a Module, on that module's device. It outlives the work that runs it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual const Signature& signature() const = 0;

  // Whether the device can launch it so. No extent is 0. It must not block.
  virtual Status Check(const Geometry& geometry) const = 0;
};

// It has passed the kernel's Check, and fits its signature.
struct Launch {
  const Kernel* kernel;
  Geometry geometry;
  Arguments arguments;
};

using NoWork = std::monostate;
using Work = std::variant<NoWork, Transfer, Filling, Launch>;

// A node of a Graph.
struct Step {
  Work work;
  std::vector<uint32_t> after;  // Earlier steps, each at most once.
};

}  // namespace acceld::backend
