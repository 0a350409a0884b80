// What the files of the C interface share: its opaque types, and failures as codes.
#pragma once

#include <acceld/acceld.h>

#include <memory>

#include "clientlib/src/buffer.h"
#include "clientlib/src/graph/recorder.h"
#include "clientlib/src/hand_off.h"
#include "clientlib/src/pool.h"
#include "clientlib/src/timeline.h"

namespace acceld::client {
class Ferry;
}  // namespace acceld::client

struct acceld_client {
  acceld::client::Connection& connection() const { return client->connection(); }
  std::shared_ptr<acceld::client::Client> client;
};

struct acceld_timeline {
  acceld::client::Connection& connection() const { return timeline->connection(); }
  std::shared_ptr<acceld::client::Timeline> timeline;
};

struct acceld_queue {
  ~acceld_queue() { client->CloseQueue(*queue); }
  acceld::client::Connection& connection() const { return queue->connection(); }
  std::shared_ptr<acceld::client::Client> client;
  std::shared_ptr<acceld::client::Queue> queue;
  acceld::client::Recorder recorder{};
  std::once_flag has_ferry{};
  std::shared_ptr<acceld::client::Ferry> ferry{};
};

struct acceld_kernel {
  acceld::client::Connection& connection() const { return kernel->connection(); }
  std::shared_ptr<const acceld::client::Kernel> kernel;
};

struct acceld_graph {
  acceld::client::Connection& connection() const { return graph->connection(); }
  std::shared_ptr<acceld::client::Graph> graph;
};

struct acceld_mapping final : acceld::client::Mapping {
  acceld::client::Connection& connection() const { return hold->client().connection(); }
  std::shared_ptr<acceld::client::Buffer> buffer{};  // Which the listing leads to.
  acceld::client::PointerIndex::Listing listing{};
};

struct acceld_pool final : acceld::client::Pool {
  using Pool::Pool;
};

struct acceld_watch final : acceld::client::Watch {
  using Watch::Watch;
};

namespace acceld::client {

// Keeps a failure's message for acceld_last_error.
acceld_code Report(const Status& failure) noexcept;
// The same for the exception being handled.
acceld_code ReportException() noexcept;

// Runs the body of a C function, which returns a Status, unless one of `pointers` is null.
template <typename Body, typename... Pointees>
acceld_code Guarded(const Body& body, Pointees*... pointers) noexcept {
  try {
    if ((!pointers || ...)) [[unlikely]]
      return Report(NullArgument());
    to_courier.Give();
    const Status status = body();
    from_courier.Take();
    return status.ok() ? ACCELD_OK : Report(status);
  } catch (...) {
    return ReportException();
  }
}

// A forked child leaves the object alone: its locks may be held, and its handle is the parent's.
template <typename Object>
void Close(Object* object) noexcept {
  if (object != nullptr && !object->connection().forked()) delete object;
}

// Stands for an array among Guarded's pointers: one that is empty may be null.
inline const void* ArrayOf(const void* items, size_t count) { return count == 0 ? "" : items; }

// Gives the application its share, until acceld_buffer_close.
inline acceld_buffer* HandOut(std::shared_ptr<acceld_buffer> buffer) {
  acceld_buffer* raw = buffer.get();
  raw->self = std::move(buffer);
  return raw;
}

inline Status CheckFlags(uint32_t flags, uint32_t known) {
  if ((flags & ~known) == 0) return {};
  return Fail(Code::kInvalidArgument, "this call knows no flags ", flags & ~known);
}

// `owner` keeps the connection and what the goal refers to.
template <typename FinalGoal>
Status StartWatch(std::shared_ptr<void> owner, Connection& connection, const FinalGoal& goal,
                  acceld_watch** watch) {
  TRY(connection.CheckUsable());
  shm::Waiter waiter = TRY(shm::Waiter::Create(goal.doorbell(), connection.notices()));
  *watch = new acceld_watch(std::move(owner), connection, std::make_unique<FinalGoal>(goal),
                            std::move(waiter));
  return {};
}

}  // namespace acceld::client
