// Memory with contents that a benchmark can check.
#pragma once

#include <acceld/acceld.hpp>
#include <cstdint>
#include <span>

namespace acceld::bench {

inline constexpr const char* kDevice = "host:0";
inline constexpr uint64_t kSmallBytes = 64;

// Writes bytes that depend on their place and on `seed`.
void Stamp(std::span<std::byte> bytes, uint64_t seed);
void RequireStamp(std::span<const std::byte> bytes, uint64_t seed);

// A host buffer, mapped. Throws Unavailable if the device is too small for it.
struct Mapped {
  Mapped(const Client& client, uint64_t size);

  Buffer buffer;
  Mapping mapping;
  std::span<std::byte> bytes;
};

// A client that copies kSmallBytes and waits for it.
class SmallCopier {
 public:
  explicit SmallCopier(const Client& client)
      : client_(client),
        dst_(client, kSmallBytes),
        src_(client, kSmallBytes),
        queue_(client.queue(kDevice)) {
    (*this)();
  }

  void operator()() const {
    queue_.copy(dst_.buffer, src_.buffer);
    queue_.synchronize();
  }

  // Returns what `copies` returns, having checked that they brought fresh bytes over.
  template <typename Copies>
  auto Checked(const Copies& copies) {
    Stamp(src_.bytes, ++seed_);
    auto result = copies();
    RequireStamp(dst_.bytes, seed_);
    return result;
  }

 private:
  Client client_;
  Mapped dst_;
  Mapped src_;
  Queue queue_;
  uint64_t seed_ = 0;
};

}  // namespace acceld::bench
