#include "tests/fakes/core/twin.h"

#include <acceld/kernel.h>

#include <atomic>
#include <cstring>
#include <span>

#include "tests/kernels/scalars.h"

extern "C" const acceld_host_kernel acceld_kernel_nothing, acceld_kernel_mix, acceld_kernel_survey,
    acceld_kernel_echo, acceld_kernel_reverse, acceld_kernel_meet, acceld_kernel_fault;

namespace acceld::fake {
namespace {

using Values = std::vector<std::vector<std::byte>>;

template <typename T>
T As(const std::vector<std::byte>& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

}  // namespace

// What a launch touches from one of its views on.
struct Touch {
  size_t argument;
  uint64_t bytes;
  uint64_t alignment = 1;
  Access access = Access::kReadWrite;
};

struct Footprint {
  std::vector<Touch> touches{};
  bool strays = false;  // It also touches memory that it has not been given.
};

namespace {

constexpr uint64_t kWord = sizeof(uint32_t);

Footprint OfNothing(const Geometry& /*geometry*/, const Values& /*values*/) { return {}; }

Footprint OfMix(const Geometry& /*geometry*/, const Values& values) {
  const auto size = As<uint64_t>(values[2]);
  return {{{0, size}, {1, size, 1, Access::kRead}}};
}

Footprint OfSurvey(const Geometry& geometry, const Values& /*values*/) {
  return {{{0, 9 * kWord * geometry.grid[0] * geometry.grid[1] * geometry.grid[2], kWord}}};
}

Footprint OfEcho(const Geometry& /*geometry*/, const Values& /*values*/) {
  return {{{0, sizeof(Scalars), alignof(Scalars)}}};
}

Footprint OfReverse(const Geometry& geometry, const Values& /*values*/) {
  const uint64_t row = kWord * geometry.block[0];
  return {{{0, row * geometry.grid[0], kWord}}, geometry.shared_bytes < row};
}

Footprint OfMeet(const Geometry& /*geometry*/, const Values& /*values*/) {
  return {{{0, kWord, kWord}, {1, kWord, kWord, Access::kRead}}};
}

Footprint OfFault(const Geometry& /*geometry*/, const Values& /*values*/) { return {{}, true}; }

// The function itself would spin, and a sticky error could not end it.
bool MeetMustWait(const Values& values) {
  std::atomic_ref(*As<uint32_t*>(values[0])).store(1);
  return std::atomic_ref(*As<uint32_t*>(values[1])).load() == 0;
}

}  // namespace

struct Twin {
  std::string_view name;
  const acceld_host_kernel* kernel;
  Footprint (*footprint)(const Geometry&, const Values&);
  bool (*must_wait)(const Values&) = nullptr;
};

const Twin* FindTwin(std::string_view name) {
  static constexpr std::array kTwins = {
      Twin{"nothing", &acceld_kernel_nothing, OfNothing},
      Twin{"mix", &acceld_kernel_mix, OfMix},
      Twin{"survey", &acceld_kernel_survey, OfSurvey},
      Twin{"echo", &acceld_kernel_echo, OfEcho},
      Twin{"reverse", &acceld_kernel_reverse, OfReverse},
      Twin{"meet", &acceld_kernel_meet, OfMeet, MeetMustWait},
      Twin{"fault", &acceld_kernel_fault, OfFault},
  };
  for (const Twin& twin : kTwins) {
    if (name == twin.name || name.starts_with(Cat("_Z", twin.name.size(), twin.name))) return &twin;
  }
  return nullptr;
}

std::vector<Parameter> ParametersOf(const Twin& twin) {
  std::vector<Parameter> parameters;
  for (const uint32_t size :
       std::span(twin.kernel->parameter_sizes, twin.kernel->parameter_count)) {
    parameters.push_back(size == ACCELD_VIEW_PARAMETER
                             ? Parameter{sizeof(uint64_t), Parameter::Kind::kPointer}
                             : Parameter{size, Parameter::Kind::kValue});
  }
  return parameters;
}

KernelCall::KernelCall(const Twin& twin, const Geometry& geometry, const void* const* arguments,
                       AddressSpace& memory, int device)
    : twin_(&twin), geometry_(geometry) {
  for (const Parameter& parameter : ParametersOf(twin)) {
    const auto* bytes = static_cast<const std::byte*>(*arguments++);
    arguments_.emplace_back(bytes, bytes + parameter.bytes);
  }
  const Footprint footprint = twin.footprint(geometry, arguments_);
  faults_ = footprint.strays;
  for (const Touch& touch : footprint.touches) {
    if (touch.bytes == 0) continue;
    const auto address = As<uint64_t>(arguments_[touch.argument]);
    std::optional<Operand> view = memory.Reach(device, address, touch.bytes, touch.access);
    if (!view || address % touch.alignment != 0) {
      faults_ = true;
      continue;
    }
    std::memcpy(arguments_[touch.argument].data(), &view->data, sizeof address);
    views_.push_back(*std::move(view));
  }
}

Attempt KernelCall::Try() const {
  if (faults_) return Attempt::kFaulted;
  if (twin_->must_wait != nullptr && twin_->must_wait(arguments_)) return Attempt::kWaiting;
  std::vector<const void*> pointers;
  pointers.reserve(arguments_.size());
  for (const std::vector<std::byte>& argument : arguments_) pointers.push_back(argument.data());
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> shared((geometry_.shared_bytes + sizeof(Line) - 1) / sizeof(Line));
  const auto& [grid, size, shared_bytes] = geometry_;
  acceld_block block{
      {}, {grid[0], grid[1], grid[2]}, {size[0], size[1], size[2]}, shared_bytes, shared.data()};
  // Last to first, since no device promises an order.
  for (block.index.z = grid[2]; block.index.z-- > 0;) {
    for (block.index.y = grid[1]; block.index.y-- > 0;) {
      for (block.index.x = grid[0]; block.index.x-- > 0;)
        twin_->kernel->run(&block, pointers.data());
    }
  }
  return Attempt::kDone;
}

}  // namespace acceld::fake
