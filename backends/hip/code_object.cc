#include "backends/hip/code_object.h"

#include <elf.h>

#include <string_view>

#include "backends/elf.h"
#include "backends/records.h"
#include "proto/base/sizes.h"

namespace acceld::backend::hip {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedBundleMagic = "CCOB";
constexpr std::string_view kNoteOwner{"AMDGPU\0", 7};
constexpr uint32_t kMetadataNote = 32;
constexpr uint64_t kNoteAlignment = 4;

// The entry's id follows it.
struct BundleEntry {
  uint64_t offset;
  uint64_t size;
  uint64_t id_size;
};

std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Empty if it is not among these notes.
Result<Bytes> MetadataAmong(Bytes notes) {
  for (uint64_t at = 0; at < notes.size();) {
    const auto note = TRY(RecordAt<Elf64_Nhdr>(notes, at));
    const Bytes owner = TRY(PartOf(notes, at + sizeof note, note.n_namesz));
    at += sizeof note + RoundUp(note.n_namesz, kNoteAlignment);
    if (note.n_type == kMetadataNote && AsText(owner) == kNoteOwner) {
      return PartOf(notes, at, note.n_descsz);
    }
    at += RoundUp(note.n_descsz, kNoteAlignment);
  }
  return Bytes();
}

Result<CodeObject> Examine(Bytes elf) {
  TRY(CheckElfIsWhole(elf));
  const auto header = TRY(RecordAt<Elf64_Ehdr>(elf, 0));
  if (header.e_machine != EM_AMDGPU) {
    return Fail(Code::kInvalidArgument, "the module is an ELF file, but not for an AMD GPU");
  }
  if (header.e_type != ET_DYN) {
    return Fail(Code::kInvalidArgument,
                "the code object is not linked: build it without -fgpu-rdc");
  }
  if (header.e_shentsize != sizeof(Elf64_Shdr) || header.e_phentsize != sizeof(Elf64_Phdr)) {
    return Fail(Code::kInvalidArgument, "the code object's ELF header is damaged");
  }
  CodeObject object{elf, {}};
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    // The runtime takes the file to end with its last section, even an empty or a vendor's one.
    const auto section = TRY(RecordAt<Elf64_Shdr>(elf, header.e_shoff + i * sizeof(Elf64_Shdr)));
    const Bytes contents =
        TRY(PartOf(elf, section.sh_offset, section.sh_type == SHT_NOBITS ? 0 : section.sh_size));
    // The linker gathers all notes in one section.
    if (section.sh_type == SHT_NOTE && object.metadata.empty()) object.metadata = contents;
  }
  object.metadata = TRY(MetadataAmong(object.metadata));
  if (!object.metadata.empty()) return object;
  return Fail(Code::kInvalidArgument,
              "the code object does not describe its kernels: it must be of version 3 or later");
}

Result<std::vector<CodeObject>> Unbundle(Bytes bundle) {
  std::vector<CodeObject> objects;
  const auto count = TRY(RecordAt<uint64_t>(bundle, kBundleMagic.size()));
  uint64_t at = kBundleMagic.size() + sizeof count;
  uint64_t taken = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const auto entry = TRY(RecordAt<BundleEntry>(bundle, at));
    at += sizeof entry + TRY(PartOf(bundle, at + sizeof entry, entry.id_size)).size();
    const Bytes contents = TRY(PartOf(bundle, entry.offset, entry.size));
    // Otherwise a small file could list one object endlessly.
    if ((taken += entry.size) > bundle.size()) {
      return Fail(Code::kInvalidArgument, "the bundle is damaged: its entries overlap");
    }
    // The host's entry is empty, and others may hold bitcode.
    if (IsElf(contents)) objects.push_back(TRY(Examine(contents)));
  }
  if (objects.empty()) return Fail(Code::kInvalidArgument, "the bundle holds no code object");
  return objects;
}

}  // namespace

Result<std::vector<CodeObject>> CodeObjectsIn(Bytes image) {
  if (IsElf(image)) return std::vector{TRY(Examine(image))};
  if (AsText(image).starts_with(kBundleMagic)) return Unbundle(image);
  if (AsText(image).starts_with(kCompressedBundleMagic)) {
    return Fail(Code::kInvalidArgument,
                "the module is a compressed bundle: build it with --no-offload-compress");
  }
  return Fail(Code::kInvalidArgument,
              "the module is neither an AMD GPU code object nor a bundle of them, as "
              "hipcc --genco makes");
}

}  // namespace acceld::backend::hip
