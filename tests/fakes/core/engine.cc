#include "tests/fakes/core/engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/fakes/core/refusal.h"

namespace acceld::fake {
namespace {

std::string_view RouteOf(const Copy& copy) {
  const int from = copy.src.device;
  const int to = copy.dst.device;
  if (from == Operand::kPageable || to == Operand::kPageable) return kPageableBytes;
  if (from == Operand::kPinned) return to == from ? kHostToHostBytes : kHostToDeviceBytes;
  if (to == Operand::kPinned) return kDeviceToHostBytes;
  return to == from ? kLocalBytes : kPeerBytes;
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

}  // namespace

Engine::Engine(Board& board, std::atomic<int>& sticky_error)
    : board_(board), sticky_error_(sticky_error), thread_([this] { Run(); }) {}

Engine::~Engine() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Engine::Submit(std::vector<Copy> copies) {
  Require(Independent(copies), "bytes are written that the same call also reads or writes");
  const bool blocks = std::any_of(copies.begin(), copies.end(), [](const Copy& copy) {
    return RouteOf(copy) == kPageableBytes || RouteOf(copy) == kHostToHostBytes;
  });
  const uint64_t ticket = Enqueue({Work::kCopies, std::move(copies)});
  if (blocks) Wait(ticket);
}

void Engine::SubmitFill(Operand dst, uint64_t size, uint8_t value) {
  Require(dst.device != Operand::kPageable, "a device cannot fill pageable memory");
  Enqueue({Work::kFill, {}, std::move(dst), size, value});
}

void Engine::SubmitStore(Operand dst, uint64_t word) {
  Require(dst.device != Operand::kPageable, "a device cannot store to pageable memory");
  Require(reinterpret_cast<uintptr_t>(dst.data) % sizeof word == 0, "the word is not aligned");
  Enqueue({Work::kStore, {}, std::move(dst), sizeof word, word});
}

uint64_t Engine::submitted() {
  const std::lock_guard lock(mutex_);
  return submitted_;
}

bool Engine::Done(uint64_t ticket) {
  const std::lock_guard lock(mutex_);
  return done_ >= ticket;
}

void Engine::Wait(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_ >= ticket; });
}

uint64_t Engine::Enqueue(Work work) {
  const std::lock_guard lock(mutex_);
  queued_copies_ += work.copies.size();
  queue_.push_back(std::move(work));
  const Machine& machine = board_.machine();
  if ((queue_.size() > machine.queue_calls || queued_copies_ > machine.queue_copies) &&
      !std::exchange(overrun_, true)) {
    board_.Breach("a stream's queue is full, so the call would block");
  }
  changed_.notify_all();
  return ++submitted_;
}

void Engine::Run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Work& work = queue_.front();
    lock.unlock();
    if (const int error = board_.Visit(kExecute); error != 0) sticky_error_ = error;
    if (sticky_error_ == 0) Do(work);
    lock.lock();
    queued_copies_ -= work.copies.size();
    queue_.pop_front();
    ++done_;
    changed_.notify_all();
  }
}

void Engine::Do(const Work& work) {
  if (work.kind == Work::kStore) {
    std::atomic_ref(*reinterpret_cast<uint64_t*>(work.dst.data)) = work.value;
  } else if (work.kind == Work::kFill && work.dst.device == Operand::kPinned) {
    std::memset(work.dst.data, static_cast<int>(work.value), work.size);
  } else if (work.kind == Work::kFill) {
    FillVram(work.dst.data, work.value, work.size);
  }
  for (auto copy = work.copies.rbegin(); copy != work.copies.rend(); ++copy) {
    const Shape& shape = copy->shape;
    for (uint64_t i = shape.count; i-- > 0;) {
      std::memcpy(copy->dst.data + i * shape.dst_stride, copy->src.data + i * shape.src_stride,
                  shape.block);
    }
    board_.Add(RouteOf(*copy), shape.bytes());
  }
}

}  // namespace acceld::fake
