// The sum of what an executable's nodes need of buffers, modules and slots. It is kept as counts,
// so that neither an update nor a launch looks at the other nodes. For one thread at a time.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "clientlib/src/command.h"

namespace acceld::client {

class Usage {
 public:
  // The command must outlive its count.
  void Add(const Command& command, const Incarnation* incarnation);
  void Remove(const Command& command, const Incarnation* incarnation);

  Footprint& footprint() { return *footprint_; }

  // Never falls.
  size_t slots() const { return slots_.size(); }
  bool Writes(size_t slot) const { return slots_[slot].writes != 0; }
  Status CheckBinding(Scope scope, size_t slot, const acceld_view& view) const;

  // Whether a buffer that the nodes write has become read-only.
  bool WritesFrozenBuffer() const;

 private:
  struct SlotUse {
    std::map<uint64_t, int64_t> ends;
    std::map<std::string_view, int64_t> kernel_vendors;
    int64_t writes = 0;
  };

  void Count(const Command& command, const Incarnation* incarnation, int64_t by);
  void CountBuffer(const Operand& view, int64_t by);
  void CountSlot(const Operand& view, const Incarnation* incarnation, int64_t by);

  std::map<const Buffer*, int64_t> writes_;
  std::vector<SlotUse> slots_;
  std::shared_ptr<Footprint> footprint_ = std::make_shared<Footprint>();
};

}  // namespace acceld::client
