// Traces under way: whose workers log their activity, and what each trace has yet to be told.
#pragma once

#include <map>
#include <memory>

#include "daemon/broker/worker.h"

namespace acceld::broker {

class Traces {
 public:
  class Trace;

  // Starts one, of a tenant's workers or with null of all. It ends when it is destroyed.
  Result<std::shared_ptr<Trace>> Start(const Tenant* tenant);

  // The events since the last call, or as many as one reply takes.
  static v1::TraceEvents Take(Trace& trace);

  // Has the worker traced until the result is destroyed, which keeps its last events for the
  // traces.
  Undo Follow(const Tenant& tenant, Worker& worker);

 private:
  void Refresh();

  std::map<Worker*, const Tenant*> workers_;
  std::map<const Tenant*, Trace*> traces_;
};

}  // namespace acceld::broker
