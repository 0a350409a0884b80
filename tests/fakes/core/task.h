// The kinds of work that a fake device does, on memory that it has been found to reach.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "proto/base/shape.h"
#include "tests/fakes/core/address_space.h"
#include "tests/fakes/core/board.h"
#include "tests/fakes/core/twin.h"

namespace acceld::fake {

struct Copy {
  Operand dst;
  Operand src;
  Shape shape;
};

struct Fill {
  Operand dst;
  uint64_t size;
  uint8_t value;
};

struct Store {
  Operand dst;
  uint64_t word;
};

// Waits until the word is at least `least`.
struct Park {
  Operand word;
  uint64_t least;
};

// Copies are one or more that must not depend on each other, and they run last to first.
using Task = std::variant<std::monostate, std::vector<Copy>, Fill, Store, Park, KernelCall>;

// Throws Breach if no device could do it.
void CheckTask(const Task& task);

// Whether a driver makes the copy on the CPU: with pageable memory, or from host to host.
bool NeedsCpu(const Copy& copy);

// Does the task and counts it, unless it has to wait or faults.
Attempt Try(Board& board, const Task& task);

}  // namespace acceld::fake
