// The C interface: timelines and watches.
#include "clientlib/src/abi/abi.h"

namespace acceld::client {
extern "C" {

acceld_code acceld_client_timeline(acceld_client* client, uint64_t initial_value,
                                   acceld_timeline** timeline) {
  return Guarded(
      [&]() -> Status {
        Grant grant = TRY(TRY(client->connection().Ask())->CreateTimeline(initial_value));
        std::shared_ptr<Timeline> made = TRY(Timeline::Open(*client->client, std::move(grant)));
        *timeline = new acceld_timeline{std::move(made)};
        return {};
      },
      client, timeline);
}

void acceld_timeline_close(acceld_timeline* timeline) { Close(timeline); }

acceld_code acceld_timeline_signal(acceld_timeline* timeline, uint64_t value) {
  return Guarded([&] { return timeline->timeline->Signal(value); }, timeline);
}

acceld_code acceld_timeline_wait(acceld_timeline* timeline, uint64_t value, int64_t timeout_ns) {
  return Guarded([&] { return timeline->timeline->Await(value, Duration(timeout_ns)); }, timeline);
}

acceld_code acceld_timeline_value(acceld_timeline* timeline, uint64_t* value) {
  return Guarded(
      [&]() -> Status {
        TRY(timeline->connection().CheckUsable());
        *value = timeline->timeline->shared().Value();
        return {};
      },
      timeline, value);
}

int acceld_timeline_can_signal(const acceld_timeline* timeline) {
  return timeline && timeline->timeline->can_signal();
}

acceld_code acceld_timeline_export(acceld_timeline* timeline, uint32_t flags, acceld_token* token) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckFlags(flags, ACCELD_SIGNAL));
        return TRY(timeline->connection().Ask())
            ->Export(timeline->timeline->handle(), flags, *token);
      },
      timeline, token);
}

acceld_code acceld_timeline_publish(acceld_timeline* timeline, const char* name, uint32_t flags) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckFlags(flags, ACCELD_SIGNAL | ACCELD_REPLACE));
        return TRY(timeline->connection().Ask())
            ->Publish(timeline->timeline->handle(), name, flags);
      },
      timeline, name);
}

acceld_code acceld_timeline_watch(acceld_timeline* timeline, uint64_t value, acceld_watch** watch) {
  return Guarded(
      [&] {
        return StartWatch(timeline->timeline, timeline->connection(),
                          timeline->timeline->ArrivalAt(value), watch);
      },
      timeline, watch);
}

void acceld_watch_close(acceld_watch* watch) { Close(watch); }

int acceld_watch_fd(const acceld_watch* watch) { return watch ? watch->fd() : -1; }

acceld_code acceld_watch_check(acceld_watch* watch, int* done) {
  return Guarded(
      [&]() -> Status {
        *done = TRY(watch->Check());
        return {};
      },
      watch, done);
}

}  // extern "C"
}  // namespace acceld::client
