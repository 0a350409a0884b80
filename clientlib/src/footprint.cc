#include "clientlib/src/footprint.h"

namespace acceld::client {

bool Footprint::Version::Has(Need need, uint64_t id) const {
  const std::lock_guard lock(whole_->mutex_);
  const auto found = whole_->present_[need].find(id);
  if (found != whole_->present_[need].end() && found->second.since <= number_) return true;
  return dropped_[need].contains(id);
}

void Footprint::Version::CollectWritten(std::unordered_set<BufferId>& buffers) const {
  const std::lock_guard lock(whole_->mutex_);
  for (const auto& [id, entry] : whole_->present_[kWritten]) {
    if (entry.since <= number_) buffers.insert(BufferId{id});
  }
  for (const uint64_t id : dropped_[kWritten]) buffers.insert(BufferId{id});
}

void Footprint::Count(Need need, uint64_t id, int64_t by) {
  const std::lock_guard lock(mutex_);
  Entry& entry = present_[need][id];
  if (entry.count == 0) entry.since = ++changes_;
  if ((entry.count += by) != 0) return;
  for (const auto& [queue, latest] : latest_) {
    const std::shared_ptr<Version> version = latest.lock();
    if (version && version->number_ >= entry.since) version->dropped_[need].insert(id);
  }
  present_[need].erase(id);
  ++changes_;
}

std::shared_ptr<Footprint::Version> Footprint::VersionFor(Handle queue) {
  const auto found = latest_.find(queue);
  std::shared_ptr<Version> latest = found != latest_.end() ? found->second.lock() : nullptr;
  if (latest && latest->number_ == changes_) return latest;
  return std::make_shared<Version>(shared_from_this());
}

void Footprint::NoteLaunch(Handle queue, const std::shared_ptr<Version>& version) {
  const bool is_new = latest_.insert_or_assign(queue, version).second;
  if (is_new) std::erase_if(latest_, [](const auto& latest) { return latest.second.expired(); });
}

}  // namespace acceld::client
