// Published names. Each tenant has its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "daemon/broker/object.h"

namespace acceld::broker {

class Names {
 public:
  // The tenant's name, then the name.
  using Key = std::pair<std::string, std::string>;

  // Keeps a name for a publication that takes time, so that one which must fail does so before it
  // has changed anything. Until Bind, the name is as it was. Destroy the result afterwards.
  Result<Undo> Claim(Tenant& tenant, const std::string& name, bool replace);

  // Needs a claim. Holds `done` until what was replaced has been freed, if nothing else holds it.
  void Bind(const Key& key, Hold hold, const Latch& done);

  // Needs Find(key).
  void Remove(const Key& key, const Latch& done);

  const Hold* Find(const Key& key) const;

  // Calls `task` when the name is next bound, unless the result has been destroyed.
  Undo Await(const Key& key, Task task);

  // One tenant's, or with null everybody's.
  v1::NameList List(const Tenant* tenant) const;
  uint64_t size() const { return bound_; }

 private:
  struct Entry {
    Charge charge;
    uint32_t claims = 0;
    std::optional<Hold> hold;
  };

  void Unbind(Entry& entry, const Latch& done);
  void EraseIfUnused(const Key& key);

  std::map<Key, Entry> entries_;
  std::map<std::pair<Key, uint64_t>, Task> waiters_;
  uint64_t waiter_serial_ = 0;
  uint64_t bound_ = 0;
};

}  // namespace acceld::broker
