#include "daemon/gateway/ledger.h"

#include <algorithm>

#include "proto/base/sizes.h"

namespace acceld::gateway {
namespace {

// Each allows for vectors that have just doubled, and for the copies that finalizing makes. A node
// also has room for two views and for the longest name of a device.
constexpr uint64_t kNodeBytes = 1280;
constexpr uint64_t kEdgeBytes = 64;
constexpr uint64_t kArgumentBytes = 256;
constexpr uint64_t kCopiesOfData = 3;
// An executable has a table of slots and a batch of commands, however few its nodes.
constexpr uint64_t kExecutableBytes = 256 * kKiB;
// A byte is at most five once it is escaped, in each of three copies of the text.
constexpr uint64_t kDotBytesPerByte = 15;

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  nodes += other.nodes;
  edges += other.edges;
  arguments += other.arguments;
  data_bytes += other.data_bytes;
  text_bytes += other.text_bytes;
  longest_device = std::max(longest_device, other.longest_device);
  return *this;
}

uint64_t Tally::bytes() const {
  return nodes * kNodeBytes + edges * kEdgeBytes + arguments * kArgumentBytes +
         data_bytes * kCopiesOfData;
}

uint64_t Tally::dot_bytes() const {
  return nodes * kNodeBytes + edges * kEdgeBytes +
         (text_bytes + nodes * longest_device) * kDotBytesPerByte;
}

void Ledger::KeepAllOf(const Ledger& other) {
  if (&other != this) claims_.insert(other.claims_.begin(), other.claims_.end());
}

Result<Ledger> Ledger::Copy(Allowance& allowance) const {
  Ledger copy;
  copy.share_ = TRY(allowance.Take(kExecutableBytes + tally_.bytes()));
  copy.tally_ = tally_;
  copy.claims_ = claims_;
  return copy;
}

}  // namespace acceld::gateway
