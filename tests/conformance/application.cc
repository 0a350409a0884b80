#include "tests/conformance/application.h"

#include <dlfcn.h>

#include "backends/gpu/memory.h"
#include "backends/hip/context.h"
#ifdef ACCELD_HAS_FAKE_CUDA
#include "backends/cuda/context.h"
#endif
#ifdef ACCELD_HAS_FAKE_ZE
#include "backends/level_zero/memory.h"
#endif

namespace acceld::testing {
namespace {

posix::Fd NewVmmDescriptor(const backend::gpu::Context& context, uint64_t size) {
  return Must(Must(backend::gpu::Allocation::Create(context, size)).Export());
}

class HipApplication final : public Application {
 public:
  explicit HipApplication(const std::string& uuid)
      : context_(Must(backend::hip::Context::Open(hip_, uuid))) {
    Must(HIP_CALL(hip_, hipSetDevice, context_->ordinal()));
    Must(HIP_CALL(hip_, hipStreamCreateWithFlags, &stream_, backend::hip::kStreamNonBlocking));
  }

  void* context() override { return nullptr; }
  std::byte* Allocate(uint64_t size) override {
    void* memory = nullptr;
    Must(hip_.Check(Find<int(void**, size_t)>("hipMalloc")(&memory, size), "hipMalloc"));
    return static_cast<std::byte*>(memory);
  }
  void Free(void* memory) override {
    Must(hip_.Check(Find<int(void*)>("hipFree")(memory), "hipFree"));
  }
  posix::Fd NewDescriptor(uint64_t size) override { return NewVmmDescriptor(*context_, size); }
  void* stream() override { return stream_; }
  void Fill(void* dst, uint8_t value, uint64_t size) override {
    Must(HIP_CALL(hip_, hipMemsetD8Async, dst, value, size, stream_));
  }
  void Copy(void* dst, const void* src, uint64_t size) override {
    Must(HIP_CALL(hip_, hipMemcpyAsync, dst, src, size, backend::hip::kCopyByAddresses, stream_));
  }
  void BeginCapture() override {
    Must(hip_.Check(Find<int(backend::hip::StreamHandle, int)>("hipStreamBeginCapture")(stream_, 0),
                    "hipStreamBeginCapture"));
  }

 private:
  template <typename Function>
  Function* Find(const char* name) const {
    Dl_info runtime{};
    dladdr(reinterpret_cast<void*>(hip_.hipInit), &runtime);
    return reinterpret_cast<Function*>(dlsym(dlopen(runtime.dli_fname, RTLD_NOW), name));
  }

  backend::hip::Runtime hip_ = Must(backend::hip::Runtime::Open());
  std::shared_ptr<const backend::hip::Context> context_;
  backend::hip::StreamHandle stream_ = nullptr;
};

#ifdef ACCELD_HAS_FAKE_CUDA
class CudaApplication final : public Application {
 public:
  explicit CudaApplication(const std::string& uuid)
      : context_(Must(backend::cuda::Context::Retain(cuda_, uuid))) {
    Must(CUDA_CALL(cuda_, cuCtxPushCurrent, context_->handle()));
    Must(CUDA_CALL(cuda_, cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING));
  }

  void* context() override { return nullptr; }
  std::byte* Allocate(uint64_t size) override {
    CUdeviceptr memory = 0;
    Must(cuda_.Check(Find<PFN_cuMemAlloc_v3020>("cuMemAlloc")(&memory, size), "cuMemAlloc"));
    return reinterpret_cast<std::byte*>(memory);
  }
  void Free(void* memory) override {
    Must(cuda_.Check(Find<PFN_cuMemFree_v3020>("cuMemFree")(At(memory)), "cuMemFree"));
  }
  posix::Fd NewDescriptor(uint64_t size) override { return NewVmmDescriptor(*context_, size); }
  void* stream() override { return stream_; }
  void Fill(void* dst, uint8_t value, uint64_t size) override {
    Must(CUDA_CALL(cuda_, cuMemsetD8Async, At(dst), value, size, stream_));
  }
  void Copy(void* dst, const void* src, uint64_t size) override {
    Must(CUDA_CALL(cuda_, cuMemcpyAsync, At(dst), At(src), size, stream_));
  }
  void BeginCapture() override {
    const auto begin = Find<PFN_cuStreamBeginCapture_v10010>("cuStreamBeginCapture", 10010);
    Must(cuda_.Check(begin(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL), "cuStreamBeginCapture"));
  }

 private:
  static CUdeviceptr At(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

  template <typename Pointer>
  Pointer Find(const char* name, int version = 3020) const {
    return reinterpret_cast<Pointer>(Must(cuda_.Require(name, version)));
  }

  backend::cuda::Driver cuda_ = Must(backend::cuda::Driver::Open());
  std::shared_ptr<const backend::cuda::Context> context_;
  CUstream stream_ = nullptr;
};
#endif

#ifdef ACCELD_HAS_FAKE_ZE
class ZeApplication final : public Application {
 public:
  explicit ZeApplication(const std::string& uuid)
      : context_(Must(backend::ze::Context::Open(ze_, uuid))) {
    const ze_command_queue_desc_t queue{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                        .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    Must(ZE_CALL(ze_, zeCommandListCreateImmediate, context_->handle(), context_->device(), &queue,
                 &list_));
  }

  void* context() override { return context_->handle(); }
  std::byte* Allocate(uint64_t size) override {
    return static_cast<std::byte*>(Must(allocator_.Allocate(size)).release());
  }
  void Free(void* memory) override { Must(ZE_CALL(ze_, zeMemFree, context_->handle(), memory)); }
  posix::Fd NewDescriptor(uint64_t size) override {
    return Must(DescriptorOf(*context_, Must(allocator_.Allocate(size)).get()));
  }
  void* stream() override { return list_; }
  void Fill(void* dst, uint8_t value, uint64_t size) override {
    // The driver may read the pattern later.
    patterns_[value] = value;
    Must(ZE_CALL(ze_, zeCommandListAppendMemoryFill, list_, dst, &patterns_[value], 1, size,
                 nullptr, 0, nullptr));
  }
  void Copy(void* dst, const void* src, uint64_t size) override {
    Must(ZE_CALL(ze_, zeCommandListAppendMemoryCopy, list_, dst, src, size, nullptr, 0, nullptr));
  }

 private:
  backend::ze::Driver ze_ = Must(backend::ze::Driver::Open());
  std::unique_ptr<const backend::ze::Context> context_;
  backend::ze::Allocator allocator_ = Must(backend::ze::Allocator::Create(*context_));
  ze_command_list_handle_t list_ = nullptr;
  std::array<uint8_t, 256> patterns_{};
};
#endif

}  // namespace

std::unique_ptr<Application> Application::Start(const Device& device) {
#ifdef ACCELD_HAS_FAKE_CUDA
  if (device.vendor == "cuda") return std::make_unique<CudaApplication>(device.uuid);
#endif
#ifdef ACCELD_HAS_FAKE_ZE
  if (device.vendor == "ze") return std::make_unique<ZeApplication>(device.uuid);
#endif
  if (device.vendor == "hip") return std::make_unique<HipApplication>(device.uuid);
  throw std::runtime_error("this build has no " + device.vendor);
}

void NativeConformance::Enter(const Line& parent, const Body& body) const {
  if (driver() != nullptr) driver()->Enter();
  const Client own = connect({.dir = daemon->dir(), .kernels = true});
  const std::vector<Device> all = own.devices();
  // Like most programs, it ends without freeing what it has from the driver.
  Application& app =
      *Application::Start(*std::find_if(all.begin(), all.end(), [&](const Device& one) {
         return one.id == device;
       })).release();
  Inside inside{app, parent, own, own.stream(device, app.stream(), app.context())};
  body(inside);
  if (HasFailure()) throw std::runtime_error("an expectation failed");
}

}  // namespace acceld::testing
