// Cubins and fatbins. NVIDIA documents neither, so this follows what nvcc 13 writes.
#include "tests/fakes/cuda/image.h"

#include <cuda.h>
#include <elf.h>

#include <cstring>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake::cuda {
namespace {

template <typename T>
T At(const char* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

// A kernel's section .nv.info.NAME is a row of records, of which one kind describes a parameter.
Declaration ReadInfo(const char* record, const char* end) {
  constexpr char kSizedFormat = 4;
  constexpr char kParameter = 0x17;
  Declaration declaration;
  for (; record < end; record += 4 + (record[0] == kSizedFormat ? At<uint16_t>(record + 2) : 0)) {
    if (record[1] != kParameter) continue;
    const size_t index = At<uint16_t>(record + 8);
    const uint32_t offset = At<uint16_t>(record + 10);
    if (declaration.parameters.size() <= index) declaration.parameters.resize(index + 1);
    // This alignment gives the offset back.
    declaration.parameters[index] = {At<uint32_t>(record + 12) >> 18, offset > 0 ? offset : 1};
  }
  return declaration;
}

Declarations ReadCubin(const char* image) {
  constexpr std::string_view kInfo = ".nv.info.";
  const auto header = At<Elf64_Ehdr>(image);
  if (header.e_machine != EM_CUDA) throw BadImage{CUDA_ERROR_INVALID_IMAGE};
  Require(header.e_ident[EI_ABIVERSION] == 8, "the fake reads only the cubins of CUDA 13");
  if ((header.e_flags >> 8 & 0xff) != kArchitecture) throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU};
  const auto section = [&](size_t index) {
    return At<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize);
  };
  const char* names = image + section(header.e_shstrndx).sh_offset;
  Declarations declarations;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const std::string name = names + section(i).sh_name;
    if (!name.starts_with(kInfo)) continue;
    const char* info = image + section(i).sh_offset;
    declarations[name.substr(kInfo.size())] = ReadInfo(info, info + section(i).sh_size);
  }
  return declarations;
}

Declarations ReadFatbin(const char* image, int driver_version) {
  constexpr uint16_t kPtx = 1;
  const char* part = image + At<uint16_t>(image + 6);
  const char* end = part + At<uint64_t>(image + 8);
  const char* usable = nullptr;
  for (; part < end; part += At<uint32_t>(part + 4) + At<uint64_t>(part + 8)) {
    const auto architecture = At<uint32_t>(part + 28);
    const bool is_ptx = At<uint16_t>(part) == kPtx;
    if (is_ptx ? architecture <= kArchitecture && usable == nullptr
               : architecture == kArchitecture) {
      usable = part;
    }
  }
  if (usable == nullptr) throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU};
  Require(At<uint32_t>(usable + 16) == 0, "the fake cannot read a compressed image");
  return ReadImage(usable + At<uint32_t>(usable + 4), driver_version);
}

}  // namespace

Declarations ReadImage(const void* image, int driver_version) {
  const auto* data = static_cast<const char*>(image);
  if (std::strncmp(data, ELFMAG, SELFMAG) == 0) return ReadCubin(data);
  if (std::strncmp(data, "\x50\xed\x55\xba", 4) == 0) return ReadFatbin(data, driver_version);
  return ReadPtx(data, driver_version);
}

}  // namespace acceld::fake::cuda
