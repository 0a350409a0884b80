#include "backends/elf.h"

#include <elf.h>

#include <cstring>

#include "backends/records.h"

namespace acceld::backend {

bool IsElf(std::span<const std::byte> image) {
  return image.size() >= SELFMAG && std::memcmp(image.data(), ELFMAG, SELFMAG) == 0;
}

Status CheckElfIsWhole(std::span<const std::byte> image) {
  if (!IsElf(image)) return Fail(Code::kInvalidArgument, "the module is not an ELF file");
  const auto header = TRY(RecordAt<Elf64_Ehdr>(image, 0));
  if (header.e_ident[EI_CLASS] != ELFCLASS64) {
    return Fail(Code::kInvalidArgument, "the module is not a 64-bit ELF file");
  }
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = TRY(RecordAt<Elf64_Phdr>(image, header.e_phoff + i * header.e_phentsize));
    TRY(PartOf(image, segment.p_offset, segment.p_filesz));
  }
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = TRY(RecordAt<Elf64_Shdr>(image, header.e_shoff + i * header.e_shentsize));
    // Types from SHT_LOPROC on are a vendor's own, and some of them take no room in the file.
    if (section.sh_type == SHT_NOBITS || section.sh_type >= SHT_LOPROC) continue;
    TRY(PartOf(image, section.sh_offset, section.sh_size));
  }
  return {};
}

}  // namespace acceld::backend
