#include "backends/cuda/image.h"

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "backends/elf.h"
#include "proto/base/shape.h"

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
Result<std::string_view> TakeRecord(std::string_view& rest) {
  Header header{};
  rest.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.header_bytes < sizeof header ||
      !RangeFits(header.header_bytes, header.body_bytes, rest.size())) {
    return Fail(Code::kInvalidArgument, "the module is a truncated or damaged fatbin: a header of ",
                header.header_bytes, " bytes announces ", header.body_bytes, " more, where ",
                rest.size(), " are left");
  }
  const std::string_view body = rest.substr(header.header_bytes, header.body_bytes);
  rest.remove_prefix(header.header_bytes + header.body_bytes);
  return body;
}

Status CheckFatbin(std::string_view image) {
  std::string_view parts = TRY(TakeRecord<FatbinHeader>(image));
  while (!parts.empty()) TRY(TakeRecord<PartHeader>(parts));
  return {};
}

Status CheckCubin(std::span<const std::byte> image) {
  TRY(CheckElfIsWhole(image));
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  if (header.e_machine == EM_CUDA) return {};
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
  TRY(IsElf(image) ? CheckCubin(image) : CheckFatbin(text));
  return std::nullopt;
}

}  // namespace acceld::backend::cuda
