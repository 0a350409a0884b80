#include "daemon/broker/traces.h"

#include <cstring>
#include <deque>

namespace acceld::broker {
namespace {

constexpr int kEventsPerReply = 8192;

}  // namespace

class Traces::Trace {
 public:
  // Reads from now on.
  void Add(Worker& worker) { positions_[&worker] = worker.activity().written(); }

  void Remove(Worker& worker) {
    const auto position = positions_.extract(&worker);
    if (!position) return;
    Collect(worker, position.mapped(), limits::kTraceEvents, [&](const Activity& activity) {
      if (orphans_.size() == limits::kTraceEvents) {
        ++lost_;
      } else {
        orphans_.emplace_back(worker.pid(), activity);
      }
    });
  }

  v1::TraceEvents Take() {
    v1::TraceEvents events;
    const auto room = [&] { return kEventsPerReply - events.events_size(); };
    for (; !orphans_.empty() && room() > 0; orphans_.pop_front()) {
      Describe(orphans_.front().first, orphans_.front().second, *events.add_events());
    }
    for (auto& entry : positions_) {
      Collect(*entry.first, entry.second, room(), [&](const Activity& activity) {
        Describe(entry.first->pid(), activity, *events.add_events());
      });
    }
    events.set_more(room() == 0);
    events.set_lost(std::exchange(lost_, 0));
    return events;
  }

  Undo registration;

 private:
  template <typename Visit>
  void Collect(Worker& worker, uint64_t& position, uint64_t most, const Visit& visit) {
    const ActivityLog& log = worker.activity();
    const uint64_t unread = log.written() - position;
    const uint64_t gone = unread - std::min<uint64_t>(unread, limits::kTraceEvents);
    lost_ += gone;
    position += gone;
    for (uint64_t left = std::min(most, unread - gone); left > 0; --left) {
      const std::optional<Activity> activity = log.Read(position++);
      activity ? visit(*activity) : static_cast<void>(++lost_);
    }
  }

  static void Describe(pid_t worker, const Activity& activity, v1::TraceEvents::Event& event) {
    const auto& name = activity.name;
    event.set_name(Printable({name.data(), strnlen(name.data(), name.size())}));
    event.set_start_ns(activity.start_ns);
    event.set_end_ns(activity.end_ns);
    event.set_bytes(activity.bytes);
    event.set_device(Raw(activity.device));
    event.set_worker_pid(worker);
    event.set_track(activity.track);
    event.set_client_pid(activity.pid);
    event.set_queue(Raw(activity.queue));
  }

  std::map<Worker*, uint64_t> positions_;
  std::deque<std::pair<pid_t, Activity>> orphans_;  // Of workers that have gone.
  uint64_t lost_ = 0;
};

Result<std::shared_ptr<Traces::Trace>> Traces::Start(const Tenant* tenant) {
  if (traces_.contains(tenant)) {
    return Fail(Code::kFailedPrecondition, "a trace of ", tenant ? "this tenant" : "all tenants",
                " is under way already");
  }
  auto trace = std::make_shared<Trace>();
  for (const auto& [worker, owner] : workers_) {
    if (tenant == nullptr || owner == tenant) trace->Add(*worker);
  }
  traces_[tenant] = trace.get();
  trace->registration = Undo([this, tenant] {
    traces_.erase(tenant);
    Refresh();
  });
  Refresh();
  return trace;
}

v1::TraceEvents Traces::Take(Trace& trace) { return trace.Take(); }

Undo Traces::Follow(const Tenant& tenant, Worker& worker) {
  workers_[&worker] = &tenant;
  for (const auto& [scope, trace] : traces_) {
    if (scope == nullptr || scope == &tenant) trace->Add(worker);
  }
  Refresh();
  return Undo([this, &worker] {
    workers_.erase(&worker);
    for (const auto& [scope, trace] : traces_) trace->Remove(worker);
  });
}

void Traces::Refresh() {
  for (const auto& [worker, tenant] : workers_) {
    worker->activity().enabled = traces_.contains(nullptr) || traces_.contains(tenant);
  }
}

}  // namespace acceld::broker
