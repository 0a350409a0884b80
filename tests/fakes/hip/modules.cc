// Code objects and launches. Like the real runtime, it is told no length and trusts the image.
#include <elf.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "tests/fakes/hip/state.h"

namespace acceld::fake::hip {
namespace {

// In the low byte of the ELF header's flags.
constexpr uint32_t kGfx90a = 0x3f;
// The symbol of a kernel's descriptor.
constexpr std::string_view kKernelSuffix = ".kd";

template <typename Record>
Record At(const char* image, uint64_t offset) {
  Record record;
  std::memcpy(&record, image + offset, sizeof record);
  return record;
}

// The runtime looks an image up in its own memory map, and opens the file behind it.
bool IsInNamelessFile(const void* image) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uint64_t first = 0;
    uint64_t end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> first >> dash >> end;
    if (first <= AddressOf(image) && AddressOf(image) < end) return line.ends_with("(deleted)");
  }
  return false;
}

std::vector<std::string> KernelsIn(const char* image, const Elf64_Ehdr& header) {
  const auto section_at = [&](uint64_t index) {
    return At<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::vector<std::string> names;
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr section = section_at(i);
    if (section.sh_type != SHT_DYNSYM) continue;
    for (uint64_t at = 0; at < section.sh_size; at += sizeof(Elf64_Sym)) {
      const std::string_view name = image + section_at(section.sh_link).sh_offset +
                                    At<Elf64_Sym>(image, section.sh_offset + at).st_name;
      if (name.ends_with(kKernelSuffix)) {
        names.emplace_back(name.substr(0, name.size() - kKernelSuffix.size()));
      }
    }
  }
  return names;
}

void RequireCurrent(int device) {
  Require(device == CurrentDevice(), "the runtime would crash, for another device is current");
}

}  // namespace

Error hipModuleLoadData(ModuleHandle* handle, const void* image) {
  return Serve(__func__, [&] {
    Require(!IsInNamelessFile(image), "the image is mapped from a memfd", kFileNotFound);
    const auto* bytes = static_cast<const char*>(image);
    Require(std::memcmp(bytes, ELFMAG, SELFMAG) == 0, "the fake models only bare code objects");
    const auto header = At<Elf64_Ehdr>(bytes, 0);
    if ((header.e_flags & 0xff) != kGfx90a) return kNoBinaryForGpu;
    auto module = std::make_shared<Module>(Module{CurrentDevice()});
    for (const std::string& name : KernelsIn(bytes, header)) {
      module->functions[name] = state().functions.Add(
          std::make_shared<Function>(Function{module->device, FindTwin(name)}));
    }
    *handle = state().modules.Add(std::move(module));
    return kSuccess;
  });
}

Error hipModuleUnload(ModuleHandle handle) {
  return Serve(__func__, [&] {
    const auto module = state().modules.Remove(handle);
    for (const auto& [name, function] : module->functions) state().functions.Remove(function);
  });
}

Error hipModuleGetFunction(FunctionHandle* function, ModuleHandle handle, const char* name) {
  return Serve(__func__, [&] {
    const auto module = state().modules.Get(handle);
    RequireCurrent(module->device);
    const auto found = module->functions.find(name);
    if (found == module->functions.end()) return kNotFound;
    *function = found->second;
    return kSuccess;
  });
}

Error hipFuncGetAttribute(int* value, int attribute, FunctionHandle function) {
  return Serve(__func__, [&] {
    RequireCurrent(state().functions.Get(function)->device);
    Require(attribute == kKernelMaxThreads || attribute == kKernelMaxSharedBytes,
            "the fake does not model this attribute");
    *value = static_cast<int>(attribute == kKernelMaxThreads ? kMaxThreads : kMaxSharedBytes);
  });
}

Error hipModuleLaunchKernel(FunctionHandle handle, unsigned grid_x, unsigned grid_y,
                            unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, StreamHandle stream_handle, void** arguments,
                            void** extra) {
  return Serve(__func__, [&] {
    const auto function = state().functions.Get(handle);
    const auto stream = state().streams.Get(stream_handle);
    Require(function->device == stream->device, "the kernel is of another device", kInvalidDevice);
    Require(function->twin != nullptr, "the fake cannot run this kernel");
    Require(extra == nullptr, "the fake does not model packed arguments");
    const Geometry geometry{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    Require(CheckGeometry(geometry).ok(), "an extent is 0");
    Require(grid_x <= INT32_MAX && grid_y <= UINT16_MAX && grid_z <= UINT16_MAX &&
                uint64_t{grid_x} * block_x <= UINT32_MAX,
            "the grid is too large");
    Require(uint64_t{block_x} * block_y <= kMaxThreads / block_z, "the block is too large");
    Require(shared_bytes <= kMaxSharedBytes, "there is not so much shared memory");
    stream->engine.SubmitKernel(
        KernelCall(*function->twin, geometry, arguments, state().memory, stream->device));
  });
}

}  // namespace acceld::fake::hip
