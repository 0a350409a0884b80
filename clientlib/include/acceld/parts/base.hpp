// Errors, timeouts and shared ownership of C objects. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_BASE_HPP_
#define ACCELD_PARTS_BASE_HPP_

#include <acceld/acceld.h>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace acceld {

class Error : public std::runtime_error {
 public:
  Error(acceld_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  acceld_code code() const { return code_; }
  // "RESOURCE_EXHAUSTED" and so on.
  const char* code_name() const { return acceld_code_name(code_); }

 private:
  acceld_code code_;
};

// Any std::chrono duration. One that is negative has run out, and one too long to count never does.
class Timeout {
 public:
  template <typename Rep, typename Period>
  constexpr Timeout(std::chrono::duration<Rep, Period> time) {  // NOLINT(*-explicit-constructor)
    const double count = std::chrono::duration<double, std::nano>(time).count();
    ns_ = count >= 9e18 ? ACCELD_FOREVER : count > 0 ? static_cast<int64_t>(count) : 0;
  }

  constexpr int64_t ns() const { return ns_; }

 private:
  int64_t ns_ = 0;
};

inline constexpr Timeout forever = std::chrono::hours::max();

namespace detail {

inline void check(acceld_code code) {
  if (code != ACCELD_OK) [[unlikely]]
    throw Error(code, acceld_last_error());
}

// C would end the text at its first NUL, and so name something else.
inline const char* c_str(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    throw Error(ACCELD_INVALID_ARGUMENT,
                "a name, token, device, label or path holds a NUL character");
  }
  return text.c_str();
}

// Gathers what a C listing call visits. No exception crosses the C frames.
template <typename Item, typename Raw, typename Info>
std::vector<Item> collect(acceld_code (*list)(Raw*, void (*)(void*, const Info*), void*),
                          Raw* raw) {
  struct State {
    std::vector<Item> items;
    std::exception_ptr thrown;
  } state;
  const auto visit = [](void* context, const Info* info) {
    auto* into = static_cast<State*>(context);
    try {
      into->items.push_back(Item::from(*info));
    } catch (...) {
      into->thrown = std::current_exception();
    }
  };
  check(list(raw, visit, &state));
  if (state.thrown) std::rethrow_exception(state.thrown);
  return std::move(state.items);
}

// The C forms of `items`, which they point into.
template <typename Item>
auto to_c(const std::vector<Item>& items) {
  std::vector<decltype(items.front().c())> converted;
  converted.reserve(items.size());
  for (const Item& item : items) converted.push_back(item.c());
  return converted;
}

template <typename Raw, void (*Close)(Raw*)>
class Shared {
 public:
  Shared() = default;
  // Takes over a C object, and keeps `parent` for as long.
  explicit Shared(Raw* raw, std::shared_ptr<void> parent = nullptr)
      : raw_(raw, [parent = std::move(parent)](Raw* object) mutable {
          Close(object);
          parent.reset();
        }) {}

  // The C object, or null once closed.
  Raw* get() const { return raw_.get(); }
  explicit operator bool() const { return raw_ != nullptr; }
  void close() { raw_.reset(); }

 protected:
  // Wraps the object that `create(arguments..., &object)` makes.
  template <typename Wrapper, typename Create, typename... Arguments>
  Wrapper make(Create create, Arguments... arguments) const {
    decltype(std::declval<Wrapper>().get()) raw = nullptr;
    check(create(arguments..., &raw));
    return Wrapper(raw, raw_);
  }

  std::shared_ptr<Raw> raw_;
};

}  // namespace detail

}  // namespace acceld

#endif  // ACCELD_PARTS_BASE_HPP_
