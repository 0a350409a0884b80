#include "clientlib/src/interop/ferry.h"

#include <algorithm>
#include <bit>

#include "clientlib/src/hand_off.h"

namespace acceld::client {
namespace {

// Copying this much takes the caller less time than waking the courier would.
constexpr uint64_t kShortBytes = 256 * kKiB;
constexpr uint64_t kExpressAlignment = 64;

// A copy is cut into about so many pieces, so that little of it is left without an overlap.
constexpr uint64_t kPieces = 8;
constexpr uint64_t kLeastPieceBytes = 128 * kKiB;
constexpr uint64_t kMostPieceBytes = kMiB;

}  // namespace

Status Ferry::Job::Move(Buffer& mapped, uint64_t mapped_offset, uint64_t at, uint64_t bytes) const {
  return direction == Direction::kToBuffer ? mapped.Write(mapped_offset, data + at, bytes)
                                           : mapped.Read(mapped_offset, data + at, bytes);
}

Status Ferry::Submit(Direction direction, const acceld_view& view, std::byte* data) {
  TRY(CheckStands());
  if (view.size == 0) return {};
  Job job{direction,      view.buffer->shared_from_this(), view.offset, data, view.size,
          kMostPieceBytes};
  const std::lock_guard submitting(submit_mutex_);
  if (job.size <= kShortBytes && TRY(TryShortCut(job))) return {};

  if (courier_ == nullptr) courier_ = TRY(Courier::Get());
  if (!done_)
    done_ = TRY(Timeline::Open(*client_, TRY(TRY(connection().Ask())->CreateTimeline(0))));
  if (!job.buffer->mapped()) TRY(PrepareStaging(job));
  std::list<Job> one{std::move(job)};
  one.front().sequence = TRY(
      queue_->Submit({shm::Op::kWait, {.target = done_->handle(), .operand = jobs_submitted_ + 1}},
                     direction == Direction::kToBuffer ? view.buffer->id() : BufferId{}));
  ++jobs_submitted_;
  {
    const std::lock_guard lock(jobs_mutex_);
    jobs_.splice(jobs_.end(), one);
  }
  courier_->Notify(shared_from_this());
  return {};
}

Result<bool> Ferry::TryShortCut(Job& job) {
  const uint64_t last = queue_->submitted();
  const bool idle = queue_->HasCompleted(last);
  if (job.buffer->mapped()) {
    if (idle) TRY(job.Move(*job.buffer, job.offset, 0, job.size));
    return idle;
  }
  if (idle) express_used_ = 0;
  const bool writes = job.direction == Direction::kToBuffer;
  // Any other unfinished command might stand for something that is yet to write the source.
  if (writes && !idle && last != last_express_write_) return false;
  const std::optional<uint64_t> slot = TakeExpress(job.size);
  if (!slot) return false;
  if (!writes) {
    TRY(queue_->Submit(Stager::Copy(*express_, *slot, *job.buffer, job.offset, job.size)));
    job.buffer = express_;
    job.offset = *slot;
    return false;
  }
  TRY(job.Move(*express_, *slot, 0, job.size));
  const uint64_t sequence = TRY(queue_->Submit(
      Stager::Copy(*job.buffer, job.offset, *express_, *slot, job.size), job.buffer->id()));
  last_express_write_ = sequence == last + 1 ? sequence : 0;
  return true;
}

std::optional<uint64_t> Ferry::TakeExpress(uint64_t size) {
  if (express_used_ + size > kShortBytes) return std::nullopt;
  if (!express_) {
    Result<std::shared_ptr<acceld_buffer>> made = Allocate(*client_, "host:0", kShortBytes);
    if (!made.ok()) return std::nullopt;
    express_ = *std::move(made);
  }
  return std::exchange(express_used_, express_used_ + RoundUp(size, kExpressAlignment));
}

Status Ferry::PrepareStaging(Job& job) {
  if (!stager_) {
    stager_ = std::make_unique<Stager>(*client_, TRY(client_->OpenQueue(queue_->device().c_str())));
  }
  TRY(stager_->MakeRoom(job.size));
  job.staging = stager_->staging();
  const uint64_t room = job.staging->size();
  job.piece =
      std::min(std::clamp(std::bit_ceil(job.size) / kPieces, kLeastPieceBytes, kMostPieceBytes),
               job.size <= room ? room : room / 2);
  return {};
}

Ferry::Job* Ferry::Current() {
  const std::lock_guard lock(jobs_mutex_);
  return jobs_.empty() ? nullptr : &jobs_.front();
}

// Jobs in a row do not wait for the worker to notice each other's ends.
bool Ferry::HasTurn(const Job& job) const {
  return job.sequence - 1 == last_finished_ || queue_->HasCompleted(job.sequence - 1);
}

Status Ferry::CheckStands() const {
  TRY(connection().CheckConnected());
  return queue_->failure() ? queue_->Refusal() : Status();
}

Status Ferry::MovePiece(Job& job) {
  const Courier::Touch touch(*courier_);
  TRY(CheckStands());
  const uint64_t index = job.moved++;
  const uint64_t at = index * job.piece;
  to_courier.Take();
  Status moved = job.staging ? job.Move(*job.staging, job.SlotOf(index), at, job.BytesOf(index))
                             : job.Move(*job.buffer, job.offset + at, at, job.BytesOf(index));
  from_courier.Give();
  return moved;
}

Status Ferry::SendPiece(Job& job) {
  const uint64_t index = job.sent++;
  const uint64_t offset = job.offset + index * job.piece;
  const uint64_t slot = job.SlotOf(index);
  return stager_->queue()
      .Submit(job.direction == Direction::kToBuffer
                  ? Stager::Copy(*job.buffer, offset, *job.staging, slot, job.BytesOf(index))
                  : Stager::Copy(*job.staging, slot, *job.buffer, offset, job.BytesOf(index)))
      .status();
}

Queue::Completion Ferry::NextLanding(const Job& job) const {
  Queue& second = stager_->queue();
  return second.CompletionOf(second.submitted() - (job.sent - job.landed) + 1);
}

Result<bool> Ferry::Advance(Job& job) {
  if (!job.staging) {
    TRY(MovePiece(job));
    job.landed = job.moved;
    return true;
  }
  const uint64_t before = job.moved + job.sent + job.landed;
  for (; job.landed < job.sent && NextLanding(job).IsSettled(); ++job.landed) {
    TRY(NextLanding(job).Outcome());
  }
  const uint64_t slots = job.staging->size() / job.piece;
  if (job.direction == Direction::kFromBuffer) {
    while (job.sent < std::min(job.pieces(), job.moved + slots)) TRY(SendPiece(job));
    if (job.moved < job.landed) TRY(MovePiece(job));
  } else if (job.moved < std::min(job.pieces(), job.landed + slots)) {
    TRY(MovePiece(job));
    TRY(SendPiece(job));
  }
  return job.moved + job.sent + job.landed != before;
}

bool Ferry::Step() {
  Job* job = Current();
  if (job == nullptr) return false;
  const Status stands = CheckStands();
  if (stands.ok() && !HasTurn(*job)) return false;
  const Result<bool> stepped = stands.ok() ? Advance(*job) : stands;
  if (!stepped.ok()) {
    FailAll(stepped.status());
    return true;
  }
  if (std::min(job->moved, job->landed) == job->pieces()) Finish(*job);
  return *stepped;
}

void Ferry::Finish(const Job& job) {
  last_finished_ = job.sequence;
  std::list<Job> finished;  // It may have the last hold on its buffer, which ends after the lock.
  std::unique_lock lock(jobs_mutex_);
  finished.splice(finished.end(), jobs_, jobs_.begin());
  lock.unlock();
  finished.clear();
  from_courier.Give();
  done_->shared().Signal(++jobs_finished_);
}

void Ferry::FailAll(const Status& failure) {
  std::unique_lock lock(jobs_mutex_);
  std::list<Job> failed = std::exchange(jobs_, {});
  lock.unlock();
  failed.clear();
  done_->shared().FailShortOf(jobs_finished_ + 1, {shm::Cause::kCommandFailed, failure.code()});
}

Errand::Need Ferry::NextNeed() {
  const Job* job = Current();
  if (job == nullptr) return {};
  // One that has its turn and awaits no piece has a goal that is reached already.
  return {
      std::make_unique<Queue::Completion>(
          job->landed < job->sent ? NextLanding(*job)
                                  : queue_->CompletionOf(HasTurn(*job) ? 0 : job->sequence - 1)),
      shared_from_this()};
}

}  // namespace acceld::client
