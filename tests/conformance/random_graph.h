// A random DAG over some devices, beside what running its nodes one by one gives.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>

#include "tests/conformance/coder.h"
#include "tests/conformance/shuffler.h"

namespace acceld::testing {

class RandomGraph {
 public:
  RandomGraph(const Coder& coder, const std::vector<std::string>& devices, uint64_t seed)
      : coder_(coder), devices_(devices), random_(seed), mix_(coder["mix"]) {
    for (const std::string& device : devices) {
      for (size_t i = 0; i < kPerDevice; ++i) twins_.emplace_back(coder.client, device, kBytes);
    }
    meaning_.resize(twins_.size());
    std::iota(meaning_.begin(), meaning_.end(), 0);
  }

  // A new graph on the same buffers. Its nodes are added in an order other than their own.
  void Build(size_t size) {
    steps_.resize(size);
    // Work that keeps to one device for a while makes segments worth a device's own graph.
    const uint64_t stay = 1 + Below(30);
    size_t device = 0;
    for (Step& step : steps_) {
      if (Below(stay) == 0) device = Below(devices_.size());
      step = AnyStep(device, stay);
    }
    std::vector<size_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    const Graph graph = coder_.client.graph();
    for (const size_t index : order) steps_[index].node = Add(graph, steps_[index]);
    for (size_t later = 0; later < size; ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (Conflict(steps_[earlier], steps_[later]) || Below(8 * size) == 0) {
          graph.add_edge(steps_[earlier].node, steps_[later].node);
        }
      }
    }
    executable_ = graph.finalize();
    slots_ = 0;
    for (const Step& step : steps_) {
      for (const size_t operand : {step.dst, step.src}) {
        if (step.kind != Step::kEmpty && IsSlot(operand))
          slots_ = std::max(slots_, SlotOf(operand) + 1);
      }
    }
  }

  // Changes some operands, and which buffers the slots stand for.
  void Vary() {
    for (Step& step : steps_) {
      if (Below(8) != 0) continue;
      step.value = static_cast<uint8_t>(random_());
      if (step.kind == Step::kMix) {
        executable_.update_argument(step.node, 3, uint32_t{step.value});
        executable_.update_geometry(step.node, AnyGeometry());
      } else if (step.kind == Step::kFill) {
        executable_.update_fill(step.node, Destination(step), step.value);
      } else if (step.kind == Step::kCopy) {
        Place(step);
        executable_.update_copy_strided(step.node, Destination(step), Source(step),
                                        StridesOf(step));
      }
    }
    for (size_t first = 0; first < twins_.size(); first += kPerDevice) {
      if (Below(2) == 0) std::swap(meaning_[first], meaning_[first + 1]);
    }
  }

  void Launch(const Queue& queue) {
    std::vector<View> views(slots_);
    for (size_t slot = 0; slot < slots_; ++slot) {
      views[slot] =
          twins_[meaning_[slot / kSlotsPerDevice * kPerDevice + slot % kSlotsPerDevice]].buffer;
    }
    queue.launch(executable_, views);
    for (const Step& step : steps_) {
      Bytes& dst = twins_[meaning_[step.dst]].expected;
      const Bytes& src = twins_[meaning_[step.src]].expected;
      if (step.kind == Step::kMix) ReferenceMix(dst, src, step.value);
      if (step.kind == Step::kCopy) ReferenceCopy(dst, step.to, src, step.from, step.shape);
      if (step.kind == Step::kFill)
        std::fill_n(&dst[step.to], step.shape.dst_extent(), std::byte{step.value});
    }
  }

  ::testing::AssertionResult Agrees() const {
    for (const Twin& twin : twins_) {
      if (auto agrees = twin.Agrees(); !agrees) return agrees << " on " << twin.buffer.device();
    }
    return ::testing::AssertionSuccess();
  }

 private:
  static constexpr size_t kPerDevice = 6;
  static constexpr size_t kSlotsPerDevice =
      2;  // A device's first buffers are reached through slots.
  static constexpr uint64_t kBytes = 3001;

  struct Step {
    enum Kind { kEmpty, kFill, kMix, kCopy } kind;
    size_t device, dst, src;
    uint64_t to = 0, from = 0;
    Shape shape{};
    uint8_t value = 0;
    Node node = 0;
  };

  uint64_t Below(uint64_t bound) { return random_() % bound; }
  LaunchGeometry AnyGeometry() {
    return {static_cast<uint32_t>(1 + Below(5)), static_cast<uint32_t>(1 + Below(64))};
  }

  Step AnyStep(size_t device, uint64_t stay) {
    const auto kind = static_cast<Step::Kind>(std::min<uint64_t>(Below(5), Step::kCopy));
    Step step{kind, device, device * kPerDevice + Below(kPerDevice)};
    step.src = kind == Step::kMix
                   ? device * kPerDevice + (step.dst + 1 + Below(kPerDevice - 1)) % kPerDevice
                   : step.dst;
    if (kind == Step::kCopy) {
      step.src = Below(stay) < 2 ? Below(twins_.size()) : device * kPerDevice + Below(kPerDevice);
      if (Below(2) == 0) std::swap(step.dst, step.src);
    }
    step.value = static_cast<uint8_t>(random_());
    Place(step);
    return step;
  }

  void Place(Step& step) {
    step.shape = Shape::Contiguous(AnySize(random_, kBytes));
    if (Below(3) == 0) {
      const uint64_t block = 1 + Below(40);
      step.shape = {1 + Below(20), block, block + Below(60), block + Below(60)};
    }
    step.to = Below(kBytes - step.shape.dst_extent() + 1) % kBytes;
    step.from = Below(kBytes - step.shape.src_extent() + 1) % kBytes;
  }

  static bool Conflict(const Step& a, const Step& b) {
    return a.kind != Step::kEmpty && b.kind != Step::kEmpty &&
           (a.dst == b.dst || a.dst == b.src || a.src == b.dst);
  }
  static bool IsSlot(size_t operand) { return operand % kPerDevice < kSlotsPerDevice; }
  static size_t SlotOf(size_t operand) {
    return operand / kPerDevice * kSlotsPerDevice + operand % kPerDevice;
  }
  static Strides StridesOf(const Step& step) {
    return {step.shape.count, step.shape.block, step.shape.dst_stride, step.shape.src_stride};
  }

  View Whole(size_t operand) const {
    return IsSlot(operand) ? slot(SlotOf(operand), kBytes) : View(twins_[operand].buffer);
  }
  View Destination(const Step& step) const {
    return Whole(step.dst).view(step.to, step.shape.dst_extent());
  }
  View Source(const Step& step) const {
    return Whole(step.src).view(step.from, step.shape.src_extent());
  }

  Node Add(const Graph& graph, const Step& step) {
    const std::string& device = devices_[step.device];
    if (step.kind == Step::kEmpty) return graph.empty(device);
    if (step.kind == Step::kFill) return graph.fill(device, Destination(step), step.value);
    if (step.kind == Step::kCopy)
      return graph.copy_strided(device, Destination(step), Source(step), StridesOf(step));
    return graph.kernel(device, mix_, AnyGeometry(),
                        {Whole(step.dst), in(Whole(step.src)), kBytes, uint32_t{step.value}});
  }

  const Coder& coder_;
  std::vector<std::string> devices_;
  std::mt19937_64 random_;
  Kernel mix_;
  std::vector<Twin> twins_;
  std::vector<size_t> meaning_;  // The twin that each operand stands for.
  std::vector<Step> steps_;
  Executable executable_;
  size_t slots_ = 0;
};

// Each graph is launched several times, on queues of different devices and with no wait between.
inline void ExpectRandomGraphsAgree(const Coder& coder, const std::vector<std::string>& devices,
                                    uint64_t seed, int graphs) {
  const std::array queues = {coder.queue, coder.client.queue(devices.back())};
  RandomGraph graph(coder, devices, seed);
  for (int round = 0; round < graphs; ++round) {
    graph.Build(1 + round * 37 % 150);
    for (size_t launch = 0; launch < 4; ++launch) {
      if (launch > 1) graph.Vary();
      graph.Launch(queues[launch % 2]);
    }
    queues[1].synchronize(kPatience);
    ASSERT_TRUE(graph.Agrees()) << "in graph " << round << " of seed " << seed;
  }
}

}  // namespace acceld::testing
