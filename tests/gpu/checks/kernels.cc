#include "tests/gpu/checks/kernels.h"

#include <array>
#include <atomic>

#include "tests/gpu/checks/check.h"

namespace acceld::gpu {
namespace {

// `endless` stores the value, and then runs for as long as it reads the same one back.
constexpr const char* kPtx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry store(.param .u64 address, .param .u32 value) {
  .reg .u64 %at;
  .reg .u32 %word;
  ld.param.u64 %at, [address];
  ld.param.u32 %word, [value];
  st.volatile.global.u32 [%at], %word;
  ret;
}

.visible .entry endless(.param .u64 address, .param .u32 value) {
  .reg .u64 %at;
  .reg .u32 %word, %seen;
  .reg .pred %same;
  ld.param.u64 %at, [address];
  ld.param.u32 %word, [value];
  st.volatile.global.u32 [%at], %word;
  membar.sys;
again:
  ld.volatile.global.u32 %seen, [%at];
  setp.eq.u32 %same, %seen, %word;
  @%same bra again;
  ret;
}
)";

std::atomic_ref<uint32_t> WordAt(const std::shared_ptr<std::byte>& memory) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(memory.get()));
}

}  // namespace

Kernels::Kernels(const Direct& cuda) : cuda_(cuda), word_(cuda.AllocatePinned(sizeof(uint32_t))) {
  OrThrow(Resolve());
  OrThrow(cuda.Check(cuModuleLoadData(&module_, kPtx), "cuModuleLoadData"));
}

void Kernels::ExpectToWork() const {
  WordAt(word_) = 0;
  Launch(store(), AddressOf(word_.get()), 42);
  cuda_.Synchronize();
  Expect(WordAt(word_) == 42, "a kernel's store did not arrive");
}

void Kernels::Fault() const {
  Launch(store(), 0x1000, 1);
  const CUresult result = cuda_.cuStreamSynchronize(cuda_.stream());
  Expect(result == CUDA_ERROR_ILLEGAL_ADDRESS,
         Cat("a wild store ended in ", static_cast<int>(result), ", not in error 700"));
}

void Kernels::StartEndless() const {
  WordAt(word_) = 0;
  Launch(Function("endless"), AddressOf(word_.get()), 1);
  Expect(testing::Eventually([&] { return WordAt(word_) == 1; }), "the kernel did not start");
}

Status Kernels::Resolve() {
  const backend::cuda::Driver& driver = cuda_;
  ACCELD_CUDA_KERNEL_SYMBOLS(ACCELD_CUDA_RESOLVE)
  return {};
}

CUfunction Kernels::Function(const char* name) const {
  CUfunction function = nullptr;
  OrThrow(cuda_.Check(cuModuleGetFunction(&function, module_, name), "cuModuleGetFunction"));
  return function;
}

void Kernels::Launch(CUfunction function, CUdeviceptr address, uint32_t value) const {
  std::array<void*, 2> arguments = {&address, &value};
  OrThrow(cuda_.Check(
      cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, cuda_.stream(), arguments.data(), nullptr),
      "cuLaunchKernel"));
}

}  // namespace acceld::gpu
