// A checked command that owns what it uses: a graph's node, or a kernel on its way into a queue.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "clientlib/src/module.h"
#include "clientlib/src/scope.h"

namespace acceld::client {

// A view of a buffer or of a slot, or a kernel's scalar.
struct Operand {
  bool is_view() const { return access != Access::kNone; }
  Handle handle() const { return buffer ? buffer->handle() : shm::SlotHandle(slot); }

  Access access = Access::kNone;
  uint32_t slot = 0;  // Of a view with no buffer.
  std::shared_ptr<const Buffer> buffer{};
  uint64_t offset = 0;
  uint64_t size = 0;  // Of a view, how far the command reaches. Of a scalar, its bytes.
  std::string scalar{};
};

struct Command {
  // `strided` is null for a copy of whole views.
  static Result<Command> Copy(Scope scope, const acceld_view& dst, const acceld_view& src,
                              const Shape* strided);
  static Result<Command> Fill(Scope scope, const acceld_view& dst, uint8_t value);
  static Result<Command> OnTimeline(Scope scope, shm::Op op, std::shared_ptr<Timeline> timeline,
                                    uint64_t value);
  static Result<Command> Launch(Scope scope, std::shared_ptr<const Kernel> kernel,
                                const acceld_geometry& geometry,
                                std::span<const acceld_argument> arguments);

  // The same kernel's command with some of it replaced, which takes the same room.
  Result<Command> WithGeometry(const acceld_geometry& replacement) const;
  Result<Command> WithArguments(Scope scope, size_t first,
                                std::span<const acceld_argument> replacements) const;

  // Checks that it can run on the device with this id. Returns a kernel's incarnation, or null.
  Result<const Incarnation*> Place(std::string_view device) const;

  // How many WireCommands Encode appends.
  uint64_t room() const;
  void Encode(const Incarnation* incarnation, std::vector<shm::WireCommand>& wire) const;

  // "copy", "kernel" and so on.
  const char* noun() const;

  shm::Op op = shm::Op::kEmpty;
  std::vector<Operand> operands{};  // The destination and the source, or the arguments.
  Shape shape{};
  uint64_t value = 0;  // A fill's byte, or a timeline's value.
  std::shared_ptr<Timeline> timeline{};
  std::shared_ptr<const Kernel> kernel{};
  Geometry geometry{};
};

// Of a kernel's followers, how many a scalar takes.
constexpr uint64_t ScalarRoom(uint64_t size) {
  return size / shm::kScalarPartBytes + (size % shm::kScalarPartBytes != 0 ? 1 : 0);
}

// Whether a kernel of this vendor's can be given a pointer to the buffer.
Status CheckReach(std::string_view vendor, const Buffer& buffer);

}  // namespace acceld::client
