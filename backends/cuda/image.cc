#include "backends/cuda/image.h"

#include <elf.h>

#include <cstdint>
#include <string_view>

#include "backends/elf.h"
#include "backends/records.h"

namespace acceld::backend::cuda {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// How a fatbin begins.
struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t body_bytes;
};

// How each image in its body begins.
struct PartHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t body_bytes;
};

// Takes a header and its body from the front of `rest`, and returns the body.
template <typename Header>
Result<std::span<const std::byte>> TakeRecord(std::span<const std::byte>& rest) {
  const auto header = TRY(RecordAt<Header>(rest, 0));
  if (header.header_bytes < sizeof header) {
    return Fail(Code::kInvalidArgument, "the module is a damaged fatbin: a header is too short");
  }
  const auto body = TRY(PartOf(rest, header.header_bytes, header.body_bytes));
  rest = rest.subspan(header.header_bytes + header.body_bytes);
  return body;
}

Status CheckFatbin(std::span<const std::byte> image) {
  auto parts = TRY(TakeRecord<FatbinHeader>(image));
  while (!parts.empty()) TRY(TakeRecord<PartHeader>(parts));
  return {};
}

Status CheckCubin(std::span<const std::byte> image) {
  TRY(CheckElfIsWhole(image));
  if (TRY(RecordAt<Elf64_Ehdr>(image, 0)).e_machine == EM_CUDA) return {};
  return Fail(Code::kInvalidArgument,
              "the module is an ELF file, but not a cubin: build it with nvcc -ptx, -cubin or "
              "-fatbin");
}

Result<std::string> PtxIn(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  // Compilers count a string's NUL in its size. One further in would hide the rest from the driver.
  while (text.ends_with('\0')) text.remove_suffix(1);
  if (text.find('\0') != std::string_view::npos ||
      text.find(".version") == std::string_view::npos) {
    return Fail(Code::kInvalidArgument,
                "the module is not PTX, a cubin or a fatbin, or it is truncated");
  }
  return std::string(text);
}

}  // namespace

Result<std::optional<std::string>> CheckImage(std::span<const std::byte> image) {
  const std::string_view text(reinterpret_cast<const char*>(image.data()), image.size());
  if (!IsElf(image) && !text.starts_with(kFatbinMagic)) return TRY(PtxIn(text));
  TRY(IsElf(image) ? CheckCubin(image) : CheckFatbin(image));
  return std::nullopt;
}

}  // namespace acceld::backend::cuda
