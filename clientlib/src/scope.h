// What a command may use, which depends on whether it goes into a queue or a graph. The client
// checks so that a mistake is an error at the call; the worker checks again as it trusts nobody.
#pragma once

#include <optional>

#include "clientlib/src/pool.h"
#include "clientlib/src/timeline.h"

namespace acceld::client {

enum class Access : uint8_t { kNone, kRead, kWrite };

// A slot is a view with no buffer, whose `block` is one more than its index.
inline acceld_view SlotView(uint32_t index, uint64_t size) {
  return {nullptr, 0, size, uint64_t{index} + 1};
}
inline std::optional<uint64_t> SlotOf(const acceld_view& view) {
  return view.buffer == nullptr && view.block != 0 ? std::optional(view.block - 1) : std::nullopt;
}

inline Status NullArgument() {
  return Fail(Code::kInvalidArgument, "an argument is null, or an object that was closed");
}

class Scope {
 public:
  static Scope OfQueue(const Queue& queue) { return {queue.connection(), &queue}; }
  static Scope OfGraph(const Connection& connection) { return {connection, nullptr}; }

  // Null for a graph.
  const Queue* queue() const { return queue_; }

  // `what` is the kind of thing that `owner` has.
  Status CheckOwner(const Connection& owner, const char* what) const {
    return &owner == connection_ ? Status() : Foreign(what, queue_ != nullptr);
  }

  Status CheckView(const acceld_view& view, Access access) const {
    if (view.buffer == nullptr) [[unlikely]]
      return CheckSlot(view);
    TRY(CheckOwner(view.buffer->connection(), "buffer"));
    TRY(CheckRange(view.offset, view.size, view.buffer->size()));
    if (Pool* pool = view.buffer->pool()) {
      if (queue_ != nullptr) return pool->CheckForQueue(view, *queue_);
      return Fail(Code::kInvalidArgument,
                  "a graph would outlast a pool's view: use a slot, and bind the view at launch");
    }
    return access == Access::kRead || view.buffer->thought_writable() ? Status() : ReadOnly();
  }

  // `strided` is null for a copy of whole views.
  Status CheckCopy(const acceld_view& dst, const acceld_view& src, const Shape* strided) const {
    TRY(CheckView(dst, Access::kWrite));
    TRY(CheckView(src, Access::kRead));
    if (strided != nullptr) {
      const bool same = dst.buffer != nullptr && src.buffer != nullptr
                            ? dst.buffer->id() == src.buffer->id()
                            : SlotOf(dst) == SlotOf(src);
      return acceld::CheckCopy(*strided, {dst.offset, dst.size}, {src.offset, src.size}, same);
    }
    if (dst.size == src.size) return {};
    return Fail(Code::kInvalidArgument, "cannot copy ", src.size, " bytes to a view of ", dst.size,
                ": take a view of the larger side");
  }

  Status CheckTimeline(const Timeline& timeline, shm::Op op) const {
    TRY(CheckOwner(timeline.connection(), "timeline"));
    return op == shm::Op::kSignal ? timeline.CheckCanSignal() : Status();
  }

 private:
  Scope(const Connection& connection, const Queue* queue)
      : connection_(&connection), queue_(queue) {}

  [[gnu::cold, gnu::noinline]] static Status Foreign(const char* what, bool in_queue) {
    return Fail(Code::kInvalidArgument, "the ", what, " is another client's than the ",
                in_queue ? "queue's" : "graph's",
                ": only buffers and timelines pass between clients, with a token");
  }

  Status CheckSlot(const acceld_view& view) const {
    const std::optional<uint64_t> slot = SlotOf(view);
    if (!slot) return NullArgument();
    if (queue_ != nullptr) {
      return Fail(Code::kInvalidArgument, "a slot stands for a view only in a graph");
    }
    if (*slot >= limits::kGraphSlots) {
      return Fail(Code::kResourceExhausted, "a graph has at most ", limits::kGraphSlots,
                  " slots, so none has the index ", *slot);
    }
    return CheckRange(view.offset, view.size, UINT64_MAX);
  }

  const Connection* connection_;
  const Queue* queue_;
};

}  // namespace acceld::client
