#include "clientlib/src/module.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "clientlib/src/program.h"

namespace acceld::client {
namespace {

Status CheckImageSize(uint64_t size) {
  if (size != 0 && size <= limits::kModuleBytes) return {};
  return Fail(Code::kInvalidArgument, "a module has 1 byte to ", FormatSize(limits::kModuleBytes),
              ", not ", size, " bytes");
}

Result<std::vector<std::byte>> ReadImage(const char* path) {
  // Opening a FIFO would block without O_NONBLOCK.
  const posix::Fd file =
      TRY(posix::Fd::From(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), "cannot open it"));
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0) return posix::ErrnoStatus("cannot examine it");
  if (!S_ISREG(facts.st_mode)) return Fail(Code::kInvalidArgument, "it is not a regular file");
  TRY(CheckImageSize(facts.st_size));
  std::vector<std::byte> image(facts.st_size);
  for (std::span<std::byte> rest = image; !rest.empty();) {
    const ssize_t done = TEMP_FAILURE_RETRY(read(file.get(), rest.data(), rest.size()));
    if (done < 0) return posix::ErrnoStatus("cannot read it");
    if (done == 0) return Fail(Code::kDataLoss, "it is shorter than its size says");
    rest = rest.subspan(done);
  }
  return image;
}

}  // namespace

Result<std::shared_ptr<const Module>> Module::Load(Client& client, const char* device,
                                                   std::span<const std::byte> image) {
  TRY(CheckImageSize(image.size()));
  Draft draft = TRY(Draft::Create(client, ProgramKind::kModule, image.size(), {&device, 1}));
  std::unique_ptr<Hold> hold = TRY(draft.Build({image}));
  return std::make_shared<const Module>(std::move(hold), draft.device(), draft.worker());
}

Result<std::shared_ptr<const Module>> Module::LoadFile(Client& client, const char* device,
                                                       const char* path) {
  const Result<std::vector<std::byte>> image = ReadImage(path);
  auto module = image.ok() ? Load(client, device, *image) : image.status();
  return module.ok() ? module : module.status().In(Quote(path));
}

Status Incarnation::Lost() const {
  return Blame(Fail(
      Code::kAborted,
      "its module was lost with its worker: load it again, and rebuild the graphs that use it"));
}

Result<Kernel> Kernel::Find(std::shared_ptr<const Module> module, const char* name) {
  if (strnlen(name, limits::kKernelNameBytes + 1) > limits::kKernelNameBytes) {
    return Fail(Code::kInvalidArgument, "a kernel's name has at most ", limits::kKernelNameBytes,
                " bytes");
  }
  FoundKernel found = TRY(TRY(module->connection().Ask())->FindKernel(module->handle(), name));
  return Kernel({std::move(module), name, found.index, std::move(found.signature)});
}

Status Kernel::Combine(const Kernel& other) {
  if (&other.connection() != &connection()) {
    return Fail(Code::kInvalidArgument, "cannot combine the kernels of different clients");
  }
  for (const Incarnation& added : other.incarnations_) {
    if (const Incarnation* rival = OfVendor(added.module->vendor())) {
      return Fail(Code::kInvalidArgument, "cannot combine ", Quote(rival->name), " and ",
                  Quote(added.name), ": both are for ", added.module->vendor());
    }
    incarnations_.push_back(added);
  }
  return {};
}

Result<const Incarnation*> Kernel::For(std::string_view device) const {
  if (const Incarnation* found = OfVendor(VendorOf(device))) return found;
  return first().Blame(Fail(Code::kInvalidArgument, "it has no incarnation for ", device,
                            ": load a module there, and combine the kernels"));
}

const Incarnation* Kernel::OfVendor(std::string_view vendor) const {
  for (const Incarnation& incarnation : incarnations_) {
    if (incarnation.module->vendor() == vendor) return &incarnation;
  }
  return nullptr;
}

}  // namespace acceld::client
