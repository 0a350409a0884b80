#include "tests/gpu/kernels.h"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>

#include "tests/support/process.h"

namespace acceld::gpu {
namespace {

constexpr size_t kWord = sizeof(uint32_t);

bool IsSet(std::byte* word) { return std::atomic_ref(*reinterpret_cast<uint32_t*>(word)) != 0; }

}  // namespace

std::string KernelsPath(const std::string& file) {
  return testing::BuiltPath("tests/kernels/" + file);
}

std::string KernelsImage(const std::string& file) {
  std::ostringstream image;
  Expect(!(image << std::ifstream(KernelsPath(file)).rdbuf()).fail(),
         "cannot read " + KernelsPath(file));
  return image.str();
}

void Mix(Bytes& dst, const Bytes& src, uint32_t salt) {
  for (size_t i = 0; i < dst.size(); ++i) {
    dst[i] = static_cast<std::byte>(static_cast<uint64_t>(dst[i]) * 31 +
                                    static_cast<uint64_t>(src[i]) + salt + i);
  }
}

Kernels::Kernels(const Direct& cuda) : cuda_(cuda), words_(cuda.AllocatePinned(2 * kWord)) {
  CUDA_MUST(cuda, cuModuleLoadDataEx, &module_, KernelsImage().c_str(), 0, nullptr, nullptr);
}

CUfunction Kernels::Function(const char* name) const {
  CUfunction function = nullptr;
  CUDA_MUST(cuda_, cuModuleGetFunction, &function, module_, name);
  return function;
}

void Kernels::ExpectToWork() const {
  Meet(0);
  cuda_.Synchronize();
  Expect(IsSet(words_.get()), "a kernel's store did not arrive");
}

void Kernels::Fault() const {
  Launch(Function("fault"), 1);
  const CUresult result = cuda_.cuStreamSynchronize(cuda_.stream());
  Expect(result == CUDA_ERROR_ILLEGAL_ADDRESS,
         Cat("a wild store ended in ", static_cast<int>(result), ", not in error 700"));
}

void Kernels::StartEndless() const {
  Meet(1);
  Expect(testing::Eventually([&] { return IsSet(words_.get()); }), "the kernel did not start");
}

// The kernel sets the first word, and waits for the one numbered `other`.
void Kernels::Meet(size_t other) const {
  std::fill_n(words_.get(), 2 * kWord, std::byte{0});
  CUdeviceptr words = 0;
  CUDA_MUST(cuda_, cuMemHostGetDevicePointer, &words, words_.get(), 0);
  Launch(Function("meet"), 1, words, words + other * kWord);
}

}  // namespace acceld::gpu
