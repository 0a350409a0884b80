// Tokens, whose text is in proto/base/token.h.
//
// A secret works while its object lives, and an export holds the object while it is fresh. So
// however often an object is exported, only its fresh tokens take up memory.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <string_view>

#include "daemon/broker/object.h"
#include "proto/base/token.h"

namespace acceld::broker {

class Tokens {
 public:
  Tokens(EventLoop& loop, Duration fresh_for) : loop_(loop), fresh_for_(fresh_for) {}

  // `rights` have been checked against the exporter's.
  Result<std::string> Export(Tenant& exporter, Object& object, Rights rights);

  // The token stays fresh until Spend, so an open that is refused loses nothing.
  Result<Hold> Open(std::string_view token) const;
  // Of a token that has opened.
  void Spend(std::string_view token);

 private:
  struct Grant {
    std::weak_ptr<Object> object;
    Rights rights;
  };
  struct Fresh {
    Hold hold;
    Charge charge;
    Undo expiry;
  };

  EventLoop& loop_;
  Duration fresh_for_;
  absl::flat_hash_map<std::string, Grant> grants_;
  absl::flat_hash_map<std::string, std::unique_ptr<Fresh>> fresh_;
  Token::Serial serial_ = 0;
};

}  // namespace acceld::broker
