#include "tests/fakes/core/task.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake {
namespace {

// By Route.
constexpr std::array kCounters = {kHostToDeviceBytes, kDeviceToHostBytes, kLocalBytes,
                                  kPeerBytes,         kHostToHostBytes,   kPageableBytes};

Route RouteOf(const Copy& copy) {
  const int from = copy.src.device;
  const int to = copy.dst.device;
  if (from == Operand::kPageable || to == Operand::kPageable) return Route::kPageable;
  if (from == Operand::kPinned) return to == from ? Route::kHostToHost : Route::kHostToDevice;
  if (to == Operand::kPinned) return Route::kDeviceToHost;
  return to == from ? Route::kLocal : Route::kPeer;
}

// Whether no byte is written twice, or both read and written.
bool Independent(const std::vector<Copy>& copies) {
  const auto address = [](const Operand& side) { return reinterpret_cast<uintptr_t>(side.data); };
  if (const Copy& only = copies.front();
      copies.size() == 1 && !RangesMeet(address(only.dst), only.shape.dst_extent(),
                                        address(only.src), only.shape.src_extent())) {
    return true;
  }
  struct Use {
    uintptr_t begin, end;
    bool write;
  };
  std::vector<Use> uses;
  for (const Copy& copy : copies) {
    for (uint64_t i = 0; i < copy.shape.count; ++i) {
      const uintptr_t dst = address(copy.dst) + i * copy.shape.dst_stride;
      const uintptr_t src = address(copy.src) + i * copy.shape.src_stride;
      uses.push_back({dst, dst + copy.shape.block, true});
      uses.push_back({src, src + copy.shape.block, false});
    }
  }
  std::sort(uses.begin(), uses.end(), [](const Use& a, const Use& b) { return a.begin < b.begin; });
  uintptr_t used_to = 0;
  uintptr_t written_to = 0;
  for (const Use& use : uses) {
    if (use.begin < (use.write ? used_to : written_to)) return false;
    used_to = std::max(used_to, use.end);
    if (use.write) written_to = use.end;
  }
  return true;
}

void Do(Board& board, const std::vector<Copy>& copies) {
  std::chrono::steady_clock::time_point end;
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy) {
    const Shape& shape = copy->shape;
    const Route route = RouteOf(*copy);
    const int device = copy->src.device >= 0 ? copy->src.device : copy->dst.device;
    end = std::max(end, board.Book(device, route, shape.bytes()));
    for (uint64_t i = shape.count; i-- > 0;) {
      std::memcpy(copy->dst.data + i * shape.dst_stride, copy->src.data + i * shape.src_stride,
                  shape.block);
    }
    board.Add(kCounters.at(static_cast<size_t>(route)), shape.bytes());
  }
  std::this_thread::sleep_until(end);
}

void Do(const Fill& fill) {
  if (fill.dst.device == Operand::kPinned) {
    std::memset(fill.dst.data, fill.value, fill.size);
  } else {
    FillVram(fill.dst.data, fill.value, fill.size);
  }
}

bool IsFreed(const Operand& operand) { return operand.vram != nullptr && operand.vram->freed(); }

}  // namespace

void CheckTask(const Task& task) {
  if (const auto* copies = std::get_if<std::vector<Copy>>(&task)) {
    Require(Independent(*copies), "bytes are written that the same call also reads or writes");
  } else if (const auto* fill = std::get_if<Fill>(&task)) {
    Require(fill->dst.device != Operand::kPageable, "a device cannot fill pageable memory");
  } else if (const auto* store = std::get_if<Store>(&task)) {
    Require(store->dst.device != Operand::kPageable, "a device cannot store to pageable memory");
    Require(reinterpret_cast<uintptr_t>(store->dst.data) % sizeof store->word == 0,
            "the word is not aligned");
  } else if (const auto* park = std::get_if<Park>(&task)) {
    Require(park->word.device != Operand::kPageable, "a device cannot watch pageable memory");
  }
}

bool NeedsCpu(const Copy& copy) { return static_cast<size_t>(RouteOf(copy)) >= kLinks; }

Attempt Try(Board& board, const Task& task) {
  if (const auto* copies = std::get_if<std::vector<Copy>>(&task)) {
    for (const Copy& copy : *copies) {
      if (IsFreed(copy.dst) || IsFreed(copy.src)) return Attempt::kFaulted;
    }
    Do(board, *copies);
  } else if (const auto* fill = std::get_if<Fill>(&task)) {
    if (IsFreed(fill->dst)) return Attempt::kFaulted;
    Do(*fill);
  } else if (const auto* store = std::get_if<Store>(&task)) {
    std::atomic_ref(*reinterpret_cast<uint64_t*>(store->dst.data)) = store->word;
  } else if (const auto* park = std::get_if<Park>(&task)) {
    const uint64_t word = std::atomic_ref(*reinterpret_cast<uint64_t*>(park->word.data));
    if (word < park->least) return Attempt::kWaiting;
  } else if (const auto* call = std::get_if<KernelCall>(&task)) {
    const Attempt attempt = call->Try();
    if (attempt == Attempt::kDone) board.Add(kKernelsRun, 1);
    return attempt;
  }
  return Attempt::kDone;
}

}  // namespace acceld::fake
