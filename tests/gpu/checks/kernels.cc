// Modules, launches and graphs through the backend, where cuda.h leaves the outcome open.
#include <future>

#include "tests/gpu/bare.h"
#include "tests/gpu/checks/check.h"

namespace acceld::gpu {
namespace {

using backend::Filling;
using backend::Step;
using backend::Transfer;

constexpr uint64_t kWord = sizeof(uint32_t);

std::string CubinFor(const Direct& cuda) {
  const int major = cuda.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  return Cat("cuda.sm_", major, major == 7 ? 5 : 0, ".cubin");
}

std::string EveryKindOfImageRuns() {
  const BareGpu gpu;
  constexpr uint64_t kSize = 1000;
  Bytes expected(kSize);
  std::string found;
  for (const std::string& file :
       {std::string("cuda.module"), CubinFor(Direct()), {"cuda.fatbin"}}) {
    const std::string image = KernelsImage(file);
    const auto module = OrThrow(gpu.Load(image));
    const auto mix = OrThrow(module->Find("mix"));
    Expect(CheckArgumentCount(mix->signature(), 4).ok() &&
               !CheckArgumentCount(mix->signature(), 3).ok(),
           file + " has another signature");
    OrThrow(gpu.stream->Run(
        LaunchOf(mix, {{3, 1, 1}, {64, 1, 1}}, gpu.At(0), gpu.At(kSize), kSize, uint32_t{7})));
    Finish(*gpu.stream);
    Mix(expected, Bytes(kSize), 7);
    Expect(gpu.Read(0, kSize) == expected, file + " gives other bytes");
    found += Cat(found.empty() ? "" : ", ", file);
  }
  return found;
}

std::string BadPtxIsExplained() {
  const BareGpu gpu;
  const Status refusal = gpu.Load(gpu.image.substr(0, gpu.image.rfind('}'))).status();
  Expect(refusal.code() == Code::kInvalidArgument &&
             refusal.message().find("line") != std::string::npos,
         "truncated PTX gives: " + refusal.message());
  return refusal.message();
}

std::string AllSharedMemoryCanBeHad() {
  const BareGpu gpu;
  const auto reverse = gpu.Find("reverse");
  const uint32_t most = Direct().Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  gpu.Word(0) = 5;
  OrThrow(gpu.stream->Run(LaunchOf(reverse, {{1, 1, 1}, {2, 1, 1}, most}, gpu.At(0))));
  Finish(*gpu.stream);
  Expect(gpu.Word(0) == 0 && gpu.Word(kWord) == 5, "the kernel's result is wrong");
  return FormatSize(most);
}

// Starts a kernel that runs until the word at kWord is set.
void Hold(const BareGpu& gpu, const std::unique_ptr<backend::Kernel>& meet) {
  gpu.Word(0) = 0;
  gpu.Word(kWord) = 0;
  OrThrow(gpu.stream->Run(LaunchOf(meet, {}, gpu.At(0), gpu.At(kWord))));
  OrThrow(gpu.stream->Mark());
  Expect(testing::Eventually([&] { return gpu.Word(0) == 1; }), "the kernel did not start");
}

void Release(const BareGpu& gpu) {
  gpu.Word(kWord) = 1;
  Finish(*gpu.stream);
}

// A call that blocks hangs this check, since only its own thread lets the kernel go.
std::string LaunchesNeverBlock() {
  const BareGpu gpu;
  const auto meet = gpu.Find("meet");
  const auto nothing = gpu.Find("nothing");
  std::vector<Step> steps;
  for (uint32_t i = 0; i < 1024; ++i) {
    steps.push_back({LaunchOf(nothing, {})});
    if (i >= 2) steps.back().after = {i - 2};
  }
  const auto graph = OrThrow(gpu.device.Build(steps));
  const auto other = OrThrow(gpu.device.Build(steps));
  const auto behind_a_kernel = [&](const auto& submit) {
    Hold(gpu, meet);
    submit();
    while (OrThrow(gpu.stream->Poll()).worked) continue;
    Release(gpu);
  };
  behind_a_kernel([&] {
    for (int i = 0; i < 5000; ++i) OrThrow(gpu.stream->Run(LaunchOf(nothing, {})));
  });
  behind_a_kernel([&] {
    OrThrow(gpu.stream->Replay(*graph));
    OrThrow(gpu.stream->Replay(*other));
  });
  return "neither 5,000 kernels nor two graphs of 1,024";
}

// Either answer passes. It tells whether users must load their modules before a long kernel.
std::string SetUpBesideAKernel() {
  const BareGpu gpu;
  const auto meet = gpu.Find("meet");
  const auto beside_a_kernel = [&](const char* what, const auto& action) {
    Hold(gpu, meet);
    auto outcome = std::async(std::launch::async, action);
    const bool waits = outcome.wait_for(std::chrono::seconds(2)) == std::future_status::timeout;
    Release(gpu);
    outcome.get();
    return Cat(what, waits ? " waits for it" : " does not wait");
  };
  std::unique_ptr<backend::Module> module;
  const std::vector<Step> steps = {{Filling{gpu.At(64), 1, 1}}};
  std::string found = beside_a_kernel("a load", [&] { module = OrThrow(gpu.Load(gpu.image)); });
  found += beside_a_kernel(", a lookup", [&] { return OrThrow(module->Find("mix")); });
  found += beside_a_kernel(", an unload", [&] { module.reset(); });
  // A queue does these on first use, so they decide whether it can start beside another's kernel.
  const auto host = NewMemory(*gpu.cpu.device, kMiB);
  found += beside_a_kernel(", pinning", [&] { return OrThrow(gpu.device.Attach(*host)); });
  found += beside_a_kernel(", an allocation", [&] { return NewMemory(gpu.device, kMiB); });
  found += beside_a_kernel(", a new stream", [&] { return OrThrow(gpu.device.CreateStream()); });
  return found +
         beside_a_kernel(", a graph's build", [&] { return OrThrow(gpu.device.Build(steps)); });
}

std::string BranchesRunSideBySide() {
  const BareGpu gpu;
  const auto meet = gpu.Find("meet");
  const std::vector<Step> steps = {{LaunchOf(meet, {}, gpu.At(0), gpu.At(kWord))},
                                   {LaunchOf(meet, {}, gpu.At(kWord), gpu.At(0))}};
  gpu.Replay(*OrThrow(gpu.device.Build(steps)));
  return "two kernels that wait for each other ended";
}

std::string UpdatesOutliveTheOldMemory() {
  const BareGpu gpu;
  constexpr uint64_t kSize = 4096;
  auto memory = NewMemory(gpu.device, kSize);
  const auto through_memory = [&](uint8_t value) {
    return std::vector<Step>{
        {Filling{memory->address(), kSize, value}},
        {Transfer{gpu.At(0), memory->address(), Shape::Contiguous(kSize)}, {0}}};
  };
  const auto graph = OrThrow(gpu.device.Build(through_memory(1)));
  gpu.Replay(*graph);
  memory.reset();
  memory = NewMemory(gpu.device, kSize);
  const std::vector<Step> steps = through_memory(2);
  for (uint32_t i = 0; i < steps.size(); ++i) {
    const Status updated = graph->Update(i, steps[i].work);
    Expect(updated.code() != Code::kAborted, updated.message());
    if (!updated.ok()) return "refused, so such a graph is built anew: " + updated.message();
  }
  gpu.Replay(*graph);
  Expect(gpu.Read(0, kSize) == Bytes(kSize, std::byte{2}), "the replay gives other bytes");
  return "updated in place";
}

}  // namespace

std::vector<Check> KernelChecks() {
  return {
      {"K1", "PTX, a cubin and a fatbin give the same kernel", EveryKindOfImageRuns},
      {"K2", "bad PTX is refused with the compiler's log", BadPtxIsExplained},
      {"K3", "a kernel can have all of a block's shared memory", AllSharedMemoryCanBeHad},
      {"K4", "launches behind a running kernel do not block", LaunchesNeverBlock},
      {"K5", "set-up beside a running kernel ends once the kernel does", SetUpBesideAKernel},
      {"K6", "a graph's branches run side by side", BranchesRunSideBySide},
      {"K7", "a graph whose memory was unmapped is updated or refuses", UpdatesOutliveTheOldMemory},
  };
}

}  // namespace acceld::gpu
