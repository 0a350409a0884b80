#include "backends/host/module.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include <cstring>

#include "backends/elf.h"
#include "backends/host/tenure.h"
#include "proto/base/limits.h"

// This program's own header, which the linker names.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace acceld::backend::host {
namespace {

constexpr std::string_view kEntryPrefix = "acceld_kernel_";

// The loader would report another architecture as a missing file.
Status CheckArchitecture(std::span<const std::byte> image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  if (header.e_machine == __ehdr_start.e_machine) return {};
  return Fail(Code::kInvalidArgument, "the module is for another architecture: its ELF machine is ",
              header.e_machine, ", and the host's is ", __ehdr_start.e_machine);
}

// The loader hands out whatever it last loaded under a path for as long as that stays loaded, which
// may be for ever, while descriptors' numbers come round again. So the path also spells the inode,
// in binary, with parts that lead nowhere. One file under two paths the loader recognizes itself.
Result<std::string> PathOf(int fd) {
  struct stat file {};
  if (fstat(fd, &file) != 0) return posix::ErrnoStatus("cannot examine the module");
  std::string path = "/proc/self/fd/";
  for (ino_t bits = file.st_ino; bits != 0; bits /= 2) path += bits % 2 == 0 ? "/" : "./";
  return Cat(path, fd);
}

Status CheckEntry(const acceld_host_kernel& entry) {
  if (entry.abi != ACCELD_KERNEL_ABI) {
    return Fail(Code::kInvalidArgument, "its ABI number is ", entry.abi, ", and this daemon's is ",
                ACCELD_KERNEL_ABI);
  }
  if (entry.parameter_count > limits::kKernelArguments) {
    return Fail(Code::kInvalidArgument, "it has ", entry.parameter_count,
                " parameters, and the limit is ", limits::kKernelArguments);
  }
  if (entry.parameter_count > 0 && entry.parameter_sizes == nullptr) {
    return Fail(Code::kInvalidArgument, "its parameter_sizes is null");
  }
  if (entry.run == nullptr) return Fail(Code::kInvalidArgument, "its run is null");
  return {};
}

class HostModule final : public Module {
 public:
  explicit HostModule(void* library) : library_(library, dlclose) {}

  Result<std::unique_ptr<Kernel>> Find(const std::string& name) override {
    const std::string symbol = Cat(kEntryPrefix, name);
    const void* found =
        symbol.find('\0') == std::string::npos ? dlsym(library_.get(), symbol.c_str()) : nullptr;
    if (found == nullptr) {
      return Fail(Code::kNotFound, "the module has no kernel ", Quote(name),
                  ": it does not export ", Quote(symbol));
    }
    const auto& entry = *static_cast<const acceld_host_kernel*>(found);
    TRY(CheckEntry(entry).In(Cat("cannot use the kernel ", Quote(name))));
    return std::make_unique<HostKernel>(name, entry);
  }

 private:
  const std::unique_ptr<void, int (*)(void*)> library_;
};

}  // namespace

HostKernel::HostKernel(std::string name, const acceld_host_kernel& entry)
    : name_(std::move(name)), entry_(entry), signature_(std::in_place) {
  for (const uint32_t size : std::span(entry.parameter_sizes, entry.parameter_count)) {
    signature_->push_back(size == ACCELD_VIEW_PARAMETER
                              ? Parameter{sizeof(Address), Parameter::Kind::kPointer}
                              : Parameter{size, Parameter::Kind::kValue});
  }
}

Status HostKernel::Check(const Geometry& geometry) const {
  if (geometry.shared_bytes > limits::kHostSharedBytes) {
    return Fail(Code::kInvalidArgument, "a host kernel's block can have at most ",
                limits::kHostSharedBytes, " bytes of shared memory, not ", geometry.shared_bytes);
  }
  const auto [x, y, z] = geometry.grid;
  if (uint64_t{x} * y > limits::kHostBlocks / z) {
    return Fail(Code::kInvalidArgument, "a host kernel's grid can have at most ",
                limits::kHostBlocks, " blocks, not ", x, " by ", y, " by ", z);
  }
  return {};
}

Result<std::unique_ptr<Module>> LoadModule(const Image& image) {
  if (!IsElf(image.bytes)) {
    return Fail(Code::kInvalidArgument,
                "the module is not an ELF file, and a host device takes a shared object");
  }
  TRY(CheckElfIsWhole(image.bytes));
  TRY(CheckArchitecture(image.bytes));
  Tenure::Available();  // Its first call may block, which is allowed here.
  const std::string path = TRY(PathOf(image.fd));
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return std::make_unique<HostModule>(library);
  }
  std::string cause = dlerror();
  if (cause.starts_with(path + ": ")) cause.erase(0, path.size() + 2);
  if (const size_t at = cause.find(path); at != std::string::npos) {
    cause.replace(at, path.size(), "the module");
  }
  return Fail(Code::kInvalidArgument, "the module cannot be linked: ", Printable(cause));
}

}  // namespace acceld::backend::host
