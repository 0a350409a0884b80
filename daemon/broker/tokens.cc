#include "daemon/broker/tokens.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <sys/random.h>

namespace acceld::broker {
namespace {

Result<std::string> RandomDigits(size_t count) {
  std::string bytes(count / 2, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return posix::ErrnoStatus("cannot make a token");
  }
  return absl::BytesToHexString(bytes);
}

}  // namespace

Result<std::string> Tokens::Export(Tenant& exporter, Object& object, Rights rights) {
  Charge charge = TRY(exporter.fresh_tokens.Take());
  Object::Secret& secret = object.secret(rights);
  if (secret.text.empty()) {
    if (object.tag().empty()) object.tag() = TRY(RandomDigits(Token::kObjectDigits));
    const std::string digits = TRY(RandomDigits(Token::kSecretDigits));
    secret.text = Cat(Token::kPrefix, digits, "-", object.tag());
    grants_[secret.text] = {object.weak_from_this(), rights};
    secret.registration = Undo([this, text = secret.text] { grants_.erase(text); });
  }
  std::string token = absl::StrCat(secret.text, "-", absl::Hex(++serial_));
  fresh_[token] =
      std::make_unique<Fresh>(Fresh{Hold(object.shared_from_this(), rights), std::move(charge),
                                    loop_.After(fresh_for_, [this, token] { Spend(token); })});
  return token;
}

Result<Hold> Tokens::Open(std::string_view token) const {
  const auto found = grants_.find(std::string(TRY(Token::Parse(token)).grant()));
  if (found == grants_.end()) {
    return Fail(
        Code::kNotFound,
        "the token opens nothing: its object has been released, or it is from another daemon");
  }
  return Hold(found->second.object.lock(), found->second.rights);
}

void Tokens::Spend(std::string_view token) {
  const auto spent = fresh_.extract(std::string(Token::Parse(token)->text));
}

}  // namespace acceld::broker
