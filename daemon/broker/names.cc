#include "daemon/broker/names.h"

namespace acceld::broker {

Result<Undo> Names::Claim(Tenant& tenant, const std::string& name, bool replace) {
  const Key key(tenant.name(), name);
  if (!entries_.contains(key)) {
    Charge charge = TRY(tenant.names.Take());
    entries_[key].charge = std::move(charge);
  } else if (!replace) {
    return Fail(Code::kAlreadyExists, "the name is taken: replace it, or remove it first");
  }
  ++entries_[key].claims;
  return Undo([this, key] {
    --entries_[key].claims;
    EraseIfUnused(key);
  });
}

void Names::Bind(const Key& key, Hold hold, const Latch& done) {
  Entry& entry = entries_.at(key);
  Unbind(entry, done);
  entry.hold.emplace(std::move(hold));
  ++bound_;
  while (true) {
    const auto waiter = waiters_.lower_bound({key, 0});
    if (waiter == waiters_.end() || waiter->first.first != key) break;
    waiters_.extract(waiter).mapped()();
  }
}

void Names::Remove(const Key& key, const Latch& done) {
  Unbind(entries_.at(key), done);
  EraseIfUnused(key);
}

const Hold* Names::Find(const Key& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.hold ? &*found->second.hold : nullptr;
}

Undo Names::Await(const Key& key, Task task) {
  std::pair place(key, ++waiter_serial_);
  waiters_.emplace(place, std::move(task));
  return Undo([this, place = std::move(place)] { const auto removed = waiters_.extract(place); });
}

v1::NameList Names::List(const Tenant* tenant) const {
  v1::NameList list;
  for (auto it = entries_.lower_bound({tenant ? tenant->name() : "", ""});
       it != entries_.end() && (!tenant || it->first.first == tenant->name()); ++it) {
    const auto& [key, entry] = *it;
    if (!entry.hold) continue;
    v1::Object object;
    entry.hold->object().Describe(object);
    v1::Name& name = *list.add_names();
    name.set_tenant(key.first);
    name.set_name(key.second);
    name.set_kind(entry.hold->object().kind());
    name.set_writable(entry.hold->rights().write);
    name.set_device(object.device());
    name.set_size(object.size());
  }
  return list;
}

void Names::Unbind(Entry& entry, const Latch& done) {
  if (!entry.hold) return;
  Hold::Drop(*std::move(entry.hold), done);
  entry.hold.reset();
  --bound_;
}

void Names::EraseIfUnused(const Key& key) {
  const auto found = entries_.find(key);
  if (!found->second.hold && found->second.claims == 0) entries_.erase(found);
}

}  // namespace acceld::broker
