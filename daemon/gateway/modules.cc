// Modules and kernels.
#include "daemon/gateway/operations.h"

namespace acceld::gateway {

Status LoadModule(Caller caller) {
  v1::LoadModuleRequest request;
  TRY(ReadFirst(caller.call, request, limits::kGrpcMessageBytes));
  const std::string device = request.device();
  const uint64_t size = request.size() != 0 ? request.size() : request.data().size();
  if (size > limits::kModuleBytes) {
    return Fail(Code::kInvalidArgument, "a module has at most ", FormatSize(limits::kModuleBytes),
                ", not ", size, " bytes");
  }
  const Allowance::Share share = TRY(caller.session.program_bytes().Take(size));
  std::string image;
  image.reserve(size);
  do {
    if (request.data().size() > size - image.size()) {
      return Fail(Code::kInvalidArgument, "the module has more than the ", size,
                  " bytes that its first message gives as its size");
    }
    image += request.data();
  } while (TRY(caller.call.Read(request, limits::kGrpcMessageBytes)));
  if (image.size() < size) {
    return Fail(Code::kInvalidArgument, "the module ends after ", image.size(), " of its ", size,
                " bytes");
  }
  caller.call.WriteLast(TRY(Keep(caller, caller.session.client().load_module(device, image))));
  return {};
}

Result<v1::Handle> FindKernel(Caller caller, const v1::FindKernelRequest& request) {
  const auto module = TRY(caller.session.Find<Module>(request.module()));
  return KeepUndescribed(caller, HeldKernel{module->kernel(request.name()), request.name().size()});
}

Result<v1::Handle> CombineKernels(Caller caller, const v1::CombineKernelsRequest& request) {
  std::vector<Kernel> kernels;
  size_t name_bytes = 0;
  for (const uint32_t handle : request.kernels()) {
    const auto held = TRY(caller.session.Find<HeldKernel>(handle));
    kernels.push_back(held->kernel);
    name_bytes = std::max(name_bytes, held->name_bytes);
  }
  return KeepUndescribed(caller, HeldKernel{Kernel::combine(kernels), name_bytes});
}

}  // namespace acceld::gateway
