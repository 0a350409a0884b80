// What a graph costs the gateway, in whose memory libacceld builds it. For one thread at a time.
#pragma once

#include <memory>
#include <unordered_set>

#include "daemon/gateway/allowance.h"

namespace acceld::gateway {

// A share of a tenant's handles. A graph keeps open what it uses, and so it keeps this too.
using Claim = std::shared_ptr<const void>;

// The parts of a graph, or of an addition to one, that take memory.
struct Tally {
  Tally& operator+=(const Tally& other);

  // Upper bounds: of the graph or of an executable made from it, and of writing it as DOT.
  uint64_t bytes() const;
  uint64_t dot_bytes() const;

  uint64_t nodes = 0;
  uint64_t edges = 0;
  uint64_t arguments = 0;
  uint64_t data_bytes = 0;  // Of labels and of arguments given as bytes.
  // These two matter only to DOT, which spells names out for each node.
  uint64_t text_bytes = 0;
  uint64_t longest_device = 0;
};

class Ledger {
 public:
  // Calls `grow`, unless the allowance lacks the room, and enters the growth if that succeeds.
  template <typename Grow>
  Status Enter(Allowance& allowance, const Tally& growth, const Grow& grow) {
    Allowance::Share share = TRY(allowance.Take(growth.bytes()));
    TRY(grow());
    Allowance::Merge(share_, std::move(share));
    tally_ += growth;
    return {};
  }

  void NoteText(uint64_t bytes) { tally_.text_bytes += bytes; }
  void Keep(const Claim& claim) { claims_.insert(claim); }
  void KeepAllOf(const Ledger& other);

  // The same again, for an executable.
  Result<Ledger> Copy(Allowance& allowance) const;

  const Tally& tally() const { return tally_; }

 private:
  Tally tally_;
  Allowance::Share share_;
  std::unordered_set<Claim> claims_;
};

}  // namespace acceld::gateway
