// PTX, as far as its header, its brackets and its kernels' declarations. Instructions are skipped.
#include <cuda.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "proto/base/text.h"
#include "tests/fakes/cuda/image.h"

namespace acceld::fake::cuda {
namespace {

// The leading digits of `text`, or 0.
uint32_t NumberIn(std::string_view text) {
  uint32_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) {
    at_ = std::find_if(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; }) -
          text.begin();
    if (at_ < text.size()) Reject("a character is not ASCII");
    at_ = 0;
    Advance();
  }

  // Empty at the end.
  std::string_view Peek() const { return token_; }

  std::string_view Take() {
    if (token_.empty()) Reject("the text ends too soon");
    const std::string_view taken = token_;
    Advance();
    return taken;
  }

  bool TakeIf(std::string_view token) { return token_ == token && !Take().empty(); }

  void Expect(std::string_view token) {
    if (!TakeIf(token)) Reject(Cat("expected '", token, "' before '", token_, "'"));
  }

  [[noreturn]] void Reject(const std::string& why, int error = CUDA_ERROR_INVALID_PTX) const {
    const auto line = 1 + std::count(text_.begin(), text_.begin() + at_, '\n');
    throw BadImage{error, Cat("ptx, line ", line, ": ", why, "\nassembly ended\n")};
  }

 private:
  void SkipPast(std::string_view end, size_t from) {
    const size_t found = text_.find(end, from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  void Advance() {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      if (rest.starts_with("//")) {
        SkipPast("\n", at_);
      } else if (rest.starts_with("/*")) {
        SkipPast("*/", at_ + 2);
      } else if (std::isspace(rest[0]) != 0) {
        ++at_;
      } else {
        break;
      }
    }
    const size_t start = at_;
    const auto in_word = [](char c) { return std::isalnum(c) || c == '_' || c == '.' || c == '$'; };
    while (at_ < text_.size() && in_word(text_[at_])) ++at_;
    if (at_ == start && at_ < text_.size() && text_[at_++] == '"') SkipPast("\"", at_);
    token_ = text_.substr(start, at_ - start);
  }

  std::string_view text_;
  size_t at_ = 0;
  std::string_view token_;
};

// As in ".align 8 .b8 name[104]" and ".u64 .ptr .global .align 1 name".
Declaration::Variable ReadVariable(Tokens& tokens) {
  Declaration::Variable variable{};
  while (tokens.Peek().starts_with('.')) {
    const std::string_view word = tokens.Take();
    if (word.ends_with(".align")) {
      const uint32_t alignment = NumberIn(tokens.Take());
      // After the type it is that of what a pointer points to.
      if (variable.bytes == 0) variable.alignment = alignment;
    } else if (word.size() > 2 && variable.bytes == 0) {
      variable.bytes = NumberIn(word.substr(2)) / 8;
    }
  }
  if (variable.bytes == 0) tokens.Reject("a variable has no type");
  variable.alignment = std::max(variable.alignment, variable.bytes);
  tokens.Take();
  while (tokens.TakeIf("[")) {
    variable.bytes *= NumberIn(tokens.Take());
    tokens.Expect("]");
  }
  return variable;
}

std::array<uint32_t, 3> ReadExtents(Tokens& tokens) {
  std::array<uint32_t, 3> extents = {1, 1, 1};
  for (uint32_t& extent : extents) {
    extent = NumberIn(tokens.Take());
    if (!tokens.TakeIf(",")) break;
  }
  return extents;
}

// Up to the end of a block that has been opened. Returns the shared memory that it declares.
uint32_t ReadBlock(Tokens& tokens) {
  uint32_t shared_bytes = 0;
  for (int depth = 1; depth > 0;) {
    const std::string_view token = tokens.Take();
    if (token == ".shared") shared_bytes += ReadVariable(tokens).bytes;
    if (token == "{") ++depth;
    if (token == "}") --depth;
  }
  return shared_bytes;
}

Declaration ReadEntry(Tokens& tokens) {
  Declaration declaration;
  if (tokens.TakeIf("(") && !tokens.TakeIf(")")) {
    do {
      tokens.Expect(".param");
      declaration.parameters.push_back(ReadVariable(tokens));
    } while (tokens.TakeIf(","));
    tokens.Expect(")");
  }
  for (std::string_view token = tokens.Take(); token != "{"; token = tokens.Take()) {
    if (token == ".reqntid") declaration.required_block = ReadExtents(tokens);
    if (token == ".reqnctapercluster") declaration.cluster = ReadExtents(tokens);
    if (token == ".maxntid") {
      const auto [x, y, z] = ReadExtents(tokens);
      declaration.max_threads = x * y * z;
    }
  }
  declaration.shared_bytes = ReadBlock(tokens);
  return declaration;
}

void ReadHeader(Tokens& tokens, int driver_version) {
  tokens.Expect(".version");
  // CUDA 12 takes PTX 8, and CUDA 13 takes PTX 9.
  if (static_cast<int>(NumberIn(tokens.Take())) > driver_version / 1000 - 4) {
    tokens.Reject("the version is too new", CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  }
  tokens.Expect(".target");
  const std::string_view target = tokens.Take();
  if (!target.starts_with("sm_") || NumberIn(target.substr(3)) > kArchitecture) {
    tokens.Reject(Cat("this GPU cannot run code for ", target));
  }
  while (tokens.TakeIf(",")) tokens.Take();
  tokens.Expect(".address_size");
  tokens.Expect("64");
}

}  // namespace

Declarations ReadPtx(std::string_view text, int driver_version) {
  Tokens tokens(text);
  ReadHeader(tokens, driver_version);
  Declarations declarations;
  while (!tokens.Peek().empty()) {
    if (tokens.TakeIf(";")) continue;
    if (tokens.TakeIf(".file")) {
      tokens.Take();
      tokens.Take();
      continue;
    }
    if (!tokens.Peek().starts_with('.')) tokens.Reject(Cat("unexpected '", tokens.Peek(), "'"));
    std::string_view token = tokens.Take();
    while (token != ".entry" && token != "{" && token != ";") token = tokens.Take();
    if (token == "{") ReadBlock(tokens);
    if (token != ".entry") continue;
    const std::string name(tokens.Take());
    declarations[name] = ReadEntry(tokens);
  }
  return declarations;
}

}  // namespace acceld::fake::cuda
