// What a kernel's fault or endless loop does to other processes, and kernels' parameters.
#include <dlfcn.h>

#include "tests/gpu/checks/check.h"
#include "tests/gpu/kernels.h"

namespace acceld::gpu {
namespace {

using testing::Line;
using testing::Process;

// It says which GPU it is on, and faults when it is told to.
Process StartFaulter() {
  return Process([](const Line& line) {
    const Direct cuda;
    const Kernels kernels(cuda);
    line.Say(cuda.context().gpu().uuid);
    line.Hear();
    kernels.Fault();
    line.Say("faulted");
    line.Hear();
  });
}

std::string Ask(const Process& process) {
  process.Say("go");
  return process.Hear();
}

std::string FaultSparesOthers() {
  Process faulter = StartFaulter();
  const Process replacement([](const Line& line) {
    line.Hear();
    const Direct cuda;
    Kernels(cuda).ExpectToWork();
    line.Say("working");
  });
  const Direct cuda;
  const Kernels kernels(cuda);
  const Bytes bytes = Pattern(kMiB, 5);
  const auto memory = cuda.AllocateOnDevice(kMiB);
  cuda.Write(memory.get(), bytes);

  faulter.Hear();
  Ask(faulter);
  kernels.ExpectToWork();
  Expect(cuda.Read(memory.get(), kMiB) == bytes, "a bystander's bytes have changed");

  const Deadline start = Clock::now();
  faulter.Kill();
  Ask(replacement);
  return Cat("a replacement ran its first kernel ", FormatDuration(Clock::now() - start),
             " after the kill");
}

// The few calls of NVML, whose header a minimal Toolkit lacks. Handles are pointers.
class Nvml {
 public:
  struct Event {
    void* device;
    uint64_t type;
    uint64_t data;
    unsigned gpu_instance;
    unsigned compute_instance;
  };
  static constexpr uint64_t kXidEvents = 8;

  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    Expect(function != nullptr, Cat("NVML lacks ", name));
    const int result = function(arguments...);
    Expect(result == 0, Cat(name, " failed with NVML error ", result));
  }

 private:
  void* library_;
};

std::string FaultHasAnXid() {
  const Process faulter = StartFaulter();
  const std::string uuid = faulter.Hear();
  const Nvml nvml;
  void* device = nullptr;
  void* events = nullptr;
  nvml.Call("nvmlInit_v2");
  nvml.Call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device);
  nvml.Call("nvmlEventSetCreate", &events);
  nvml.Call("nvmlDeviceRegisterEvents", device, Nvml::kXidEvents, events);
  Ask(faulter);
  Nvml::Event event{};
  nvml.Call("nvmlEventSetWait_v2", events, &event, /*milliseconds=*/10'000U);
  return Cat("Xid ", event.data);
}

std::string KillEndsEndlessKernel() {
  Process victim([](const Line& line) {
    const Direct cuda;
    const auto memory = cuda.AllocateOnDevice(kGiB);
    const Kernels kernels(cuda);
    line.Say("holding");
    line.Hear();
    kernels.StartEndless();
    line.Say("running");
    line.Hear();
  });
  victim.Hear();
  const Direct cuda;
  const Kernels kernels(cuda);
  const uint64_t used = cuda.UsedBytes();
  Ask(victim);

  const Deadline start = Clock::now();
  victim.Kill();
  Expect(testing::Eventually([&] { return cuda.UsedBytes() + kGiB <= used; }),
         "the victim's memory did not come back");
  kernels.ExpectToWork();
  return Cat("memory back and a kernel run ", FormatDuration(Clock::now() - start),
             " after the kill");
}

std::string ParametersEndInAnError() {
  const Direct cuda;
  const Kernels kernels(cuda);
  const auto get = reinterpret_cast<PFN_cuFuncGetParamInfo_v12040>(
      OrThrow(cuda.Require("cuFuncGetParamInfo", 12040)));
  CUfunction mix = kernels.Function("mix");
  size_t offset = 0;
  size_t size = 0;
  OrThrow(cuda.Check(get(mix, 3, &offset, &size), "cuFuncGetParamInfo"));
  Expect(offset == 24 && size == 4, Cat("the last parameter has ", size, " bytes at ", offset));
  const CUresult past = get(mix, 4, &offset, &size);
  Expect(past == CUDA_ERROR_INVALID_VALUE, Cat("the next index gives ", static_cast<int>(past)));
  kernels.ExpectToWork();
  return "CUDA_ERROR_INVALID_VALUE, and the context still works";
}

}  // namespace

std::vector<Check> FaultChecks() {
  return {
      {"F4a", "a fault spares other processes", FaultSparesOthers},
      {"F4b", "NVML reports a fault", FaultHasAnXid, true},
      {"F5", "a kill ends an endless kernel", KillEndsEndlessKernel},
      {"F6b", "asking past a kernel's last parameter is an error", ParametersEndInAnError},
  };
}

}  // namespace acceld::gpu
