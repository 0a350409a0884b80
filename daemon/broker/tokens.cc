#include "daemon/broker/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <sys/random.h>

namespace acceld::broker {
namespace {

constexpr std::string_view kPrefix = "acceld1-";
constexpr size_t kSecretBytes = 16;
constexpr size_t kSecretEnd = kPrefix.size() + 2 * kSecretBytes;
static_assert(kSecretEnd + 1 + 16 <= limits::kTokenBytes);

Result<std::string> NewSecret() {
  std::string bytes(kSecretBytes, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != kSecretBytes) {
    return posix::ErrnoStatus("cannot make a token");
  }
  return Cat(kPrefix, absl::BytesToHexString(bytes));
}

// Tokens pass through files and pipes, and pick up line ends there.
std::string Trimmed(std::string_view token) {
  return std::string(absl::StripAsciiWhitespace({token.data(), token.size()}));
}

}  // namespace

Result<std::string> Tokens::Export(Tenant& exporter, Object& object, Rights rights) {
  Charge charge = TRY(exporter.fresh_tokens.Take());
  Object::Secret& secret = object.secret(rights);
  if (secret.text.empty()) {
    secret.text = TRY(NewSecret());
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
  const std::string text = Trimmed(token);
  // No message repeats the token: it is a secret, and messages end up in logs.
  if (!text.starts_with(kPrefix) || text.size() < kSecretEnd + 2 ||
      text.size() > limits::kTokenBytes) {
    return Fail(Code::kInvalidArgument, "this is not a whole token; one starts with ", kPrefix);
  }
  const auto found = grants_.find(text.substr(0, kSecretEnd));
  if (found == grants_.end()) {
    return Fail(
        Code::kNotFound,
        "the token opens nothing: its object has been released, or it is from another daemon");
  }
  return Hold(found->second.object.lock(), found->second.rights);
}

void Tokens::Spend(std::string_view token) { const auto spent = fresh_.extract(Trimmed(token)); }

}  // namespace acceld::broker
