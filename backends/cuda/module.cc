#include "backends/cuda/module.h"

#include <array>
#include <string>

#include "backends/cuda/image.h"
#include "backends/cuda/kernel.h"
#include "backends/gpu/errors.h"
#include "proto/base/sizes.h"

namespace acceld::backend::cuda {
namespace {

// The compiler's first errors are the ones that matter.
constexpr size_t kLogBytes = 2 * kKiB;

class CudaModule final : public Module {
 public:
  CudaModule(const Context& context, CUmodule module) : context_(context), module_(module) {}
  CudaModule(const CudaModule&) = delete;
  ~CudaModule() override { CUDA_CALL_IN(context_, cuModuleUnload, module_).Ignore(); }

  Result<std::unique_ptr<Kernel>> Find(const std::string& name) override {
    return context_.With([&]() -> Result<std::unique_ptr<Kernel>> {
      const Driver& driver = context_.driver();
      CUfunction function = nullptr;
      const CUresult result = name.empty() || name.find('\0') != std::string::npos
                                  ? CUDA_ERROR_NOT_FOUND
                                  : driver.cuModuleGetFunction(&function, module_, name.c_str());
      if (result == CUDA_ERROR_NOT_FOUND) return gpu::NoSuchKernel(name);
      TRY(driver.Check(result, "cuModuleGetFunction"));
      return TRY(CudaKernel::Prepare(context_, function));
    });
  }

 private:
  const Context& context_;
  CUmodule module_;
};

// It may quote the client's text.
std::string OnOneLine(std::string_view log) {
  std::string line;
  while (!log.empty()) {
    const std::string_view part = log.substr(0, log.find('\n'));
    if (!part.empty()) line += Cat(line.empty() ? "" : "; ", Printable(part));
    log.remove_prefix(std::min(part.size() + 1, log.size()));
  }
  return line;
}

}  // namespace

Result<std::unique_ptr<Module>> LoadModule(const Context& context, const Image& image) {
  const std::optional<std::string> ptx = TRY(CheckImage(image.bytes));
  const void* data = ptx ? static_cast<const void*>(ptx->c_str()) : image.bytes.data();
  std::array<char, kLogBytes + 1> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(kLogBytes)};
  CUmodule module = nullptr;
  const Status loaded = CUDA_CALL_IN(context, cuModuleLoadDataEx, &module, data, options.size(),
                                     options.data(), values.data());
  if (loaded.ok()) return std::make_unique<CudaModule>(context, module);
  if (log[0] == '\0') return loaded;
  return Fail(loaded.code(), loaded.message(), ": ", OnOneLine(log.data()));
}

}  // namespace acceld::backend::cuda
