// What a gRPC client's handles stand for: libacceld's objects, and what the gateway adds to them.
// Calls share them as constants, and each mutable member says which lock guards it.
#pragma once

#include <acceld/acceld.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <variant>

#include "daemon/gateway/ledger.h"

namespace acceld::gateway {

struct HeldKernel {
  Kernel kernel;
  size_t name_bytes;
};

struct HeldGraph {
  mutable Ledger ledger;  // Under Session::LockGraphs.
  Graph graph;
};

struct HeldExecutable {
  Ledger ledger;
  // Under `turn`: by node and operand, the buffers that updates have brought in.
  mutable std::map<std::pair<Node, size_t>, Claim> updated{};
  // Held for whatever may keep libacceld's own lock, at which a call could not give up.
  std::unique_ptr<std::timed_mutex> turn = std::make_unique<std::timed_mutex>();
  Executable executable;
};

struct BatchQueue {
  Queue queue;
  // Held while a batch goes in, so that no other comes between its commands or takes its room.
  std::unique_ptr<std::timed_mutex> turn = std::make_unique<std::timed_mutex>();
  mutable std::shared_ptr<const HeldGraph> recording{};  // Under `turn`.
};

using Object = std::variant<Buffer, Scratch, Timeline, BatchQueue, Pool, Module, HeldKernel,
                            HeldGraph, HeldExecutable>;

struct Entry {
  Claim claim;
  std::shared_ptr<const void> parent;
  Object object;
};

constexpr const char* NounOf(const Timeline* /*kind*/) { return "a timeline"; }
constexpr const char* NounOf(const BatchQueue* /*kind*/) { return "a queue"; }
constexpr const char* NounOf(const Pool* /*kind*/) { return "a pool"; }
constexpr const char* NounOf(const Module* /*kind*/) { return "a module"; }
constexpr const char* NounOf(const HeldKernel* /*kind*/) { return "a kernel"; }
constexpr const char* NounOf(const HeldGraph* /*kind*/) { return "a graph"; }
constexpr const char* NounOf(const HeldExecutable* /*kind*/) { return "an executable"; }

template <typename T>
Result<const T*> As(const Object& object, uint32_t handle) {
  const T* held = std::get_if<T>(&object);
  if (held != nullptr) return held;
  return Fail(Code::kInvalidArgument, "handle ", handle, " is not ", NounOf(held));
}

}  // namespace acceld::gateway
