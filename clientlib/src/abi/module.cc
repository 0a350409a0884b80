// The C interface: modules, kernels and their arguments.
#include "clientlib/src/abi/abi.h"

struct acceld_module {
  acceld::client::Connection& connection() const { return module->connection(); }
  std::shared_ptr<const acceld::client::Module> module;
};

namespace acceld::client {
namespace {

Status HandOut(Result<std::shared_ptr<const Module>> loaded, acceld_module** module) {
  TRY(loaded.status());
  *module = new acceld_module{*std::move(loaded)};
  return {};
}

Status HandOut(Result<Kernel> found, acceld_kernel** kernel) {
  TRY(found.status());
  *kernel = new acceld_kernel{std::make_shared<const Kernel>(*std::move(found))};
  return {};
}

Result<Kernel> Combine(std::span<acceld_kernel* const> kernels) {
  if (kernels.empty()) return Fail(Code::kInvalidArgument, "there are no kernels to combine");
  for (const acceld_kernel* kernel : kernels) {
    TRY(kernel != nullptr ? kernel->connection().CheckUsable() : NullArgument());
  }
  Kernel combined = *kernels.front()->kernel;
  for (const acceld_kernel* other : kernels.subspan(1)) TRY(combined.Combine(*other->kernel));
  return combined;
}

}  // namespace

extern "C" {

acceld_code acceld_client_load_module(acceld_client* client, const char* device, const void* image,
                                      size_t size, acceld_module** module) {
  const std::span bytes(static_cast<const std::byte*>(image), size);
  return Guarded([&] { return HandOut(Module::Load(*client->client, device, bytes), module); },
                 client, device, ArrayOf(image, size), module);
}

acceld_code acceld_client_load_module_file(acceld_client* client, const char* device,
                                           const char* path, acceld_module** module) {
  return Guarded([&] { return HandOut(Module::LoadFile(*client->client, device, path), module); },
                 client, device, path, module);
}

void acceld_module_close(acceld_module* module) { Close(module); }

const char* acceld_module_device(const acceld_module* module) {
  return module ? module->module->device().c_str() : "";
}

acceld_code acceld_module_kernel(acceld_module* module, const char* name, acceld_kernel** kernel) {
  return Guarded([&] { return HandOut(Kernel::Find(module->module, name), kernel); }, module, name,
                 kernel);
}

acceld_code acceld_kernel_combine(acceld_kernel* const* kernels, size_t count,
                                  acceld_kernel** combined) {
  return Guarded(
      [&] {
        return HandOut(Combine({kernels, count}), combined);
      },
      ArrayOf(kernels, count), combined);
}

void acceld_kernel_close(acceld_kernel* kernel) { Close(kernel); }

acceld_argument acceld_argument_view(acceld_view view) { return {ACCELD_ARGUMENT_VIEW, view}; }

acceld_argument acceld_argument_in(acceld_view view) { return {ACCELD_ARGUMENT_IN, view}; }

acceld_argument acceld_argument_scalar(const void* data, size_t size) {
  return {ACCELD_ARGUMENT_SCALAR, {}, data, size};
}

uint64_t acceld_arguments_room(const acceld_argument* arguments, size_t count) {
  uint64_t room = 1;
  for (const acceld_argument& argument : std::span(arguments, arguments ? count : 0)) {
    room += argument.kind == ACCELD_ARGUMENT_SCALAR ? ScalarRoom(argument.size) : 1;
  }
  return room;
}

}  // extern "C"
}  // namespace acceld::client
