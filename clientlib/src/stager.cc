#include "clientlib/src/stager.h"

#include <algorithm>
#include <bit>

namespace acceld::client {
namespace {

constexpr uint64_t kLeastStagingBytes = 8 * kKiB;

}  // namespace

template <typename Job>
Status Stager::Run(Buffer& buffer, size_t size, const Job& job) {
  Client& client = buffer.client();
  while (true) {
    std::unique_ptr<Stager> stager = client.TakeStager();
    const bool used_before = stager != nullptr;
    if (!used_before) {
      stager = std::make_unique<Stager>(client, TRY(client.OpenQueue(buffer.device().c_str())));
    }
    TRY(stager->MakeRoom(size));
    Status status = job(*stager);
    if (status.ok()) client.PutBack(std::move(stager));
    // Its worker may have died at any time since, which is no failure of this call.
    if (!used_before || status.code() != Code::kAborted) return status;
  }
}

Status Stager::Write(Buffer& buffer, uint64_t offset, const void* data, size_t size) {
  return Run(buffer, size, [&](Stager& stager) {
    return stager.CopyIn(buffer, offset, static_cast<const std::byte*>(data), size);
  });
}

Status Stager::Read(Buffer& buffer, uint64_t offset, void* data, size_t size) {
  return Run(buffer, size, [&](Stager& stager) {
    return stager.CopyOut(buffer, offset, static_cast<std::byte*>(data), size);
  });
}

Stager::~Stager() { client_.CloseQueue(*queue_); }

Status Stager::MakeRoom(size_t size) {
  uint64_t wanted =
      std::bit_ceil(std::clamp<uint64_t>(size, kLeastStagingBytes, limits::kStagingBytes));
  // On a host device that is nearly full, less will do.
  for (; !staging_ || staging_->size() < wanted; wanted /= 2) {
    Result<std::shared_ptr<acceld_buffer>> larger = Allocate(client_, "host:0", wanted);
    if (larger.ok()) {
      staging_ = *std::move(larger);
    } else if (larger.status().code() != Code::kResourceExhausted || wanted == kLeastStagingBytes) {
      return larger.status().In("cannot stage the transfer");
    }
  }
  return {};
}

Status Stager::CopyIn(Buffer& buffer, uint64_t offset, const std::byte* data, size_t size) {
  for (uint64_t done = 0; done < size; done += half()) {
    const uint64_t at = done % staging_->size();
    const uint64_t bytes = std::min(half(), size - done);
    if (done >= staging_->size()) TRY(queue_->Await(queue_->submitted() - 1, kForever));
    TRY(staging_->Write(at, data + done, bytes));
    TRY(queue_->Submit(Copy(buffer, offset + done, *staging_, at, bytes)));
  }
  return queue_->Await(queue_->submitted(), kForever);
}

Status Stager::CopyOut(Buffer& buffer, uint64_t offset, std::byte* data, size_t size) {
  const auto fetch = [&](uint64_t from) {
    return queue_->Submit(Copy(*staging_, from % staging_->size(), buffer, offset + from,
                               std::min(half(), size - from)));
  };
  uint64_t sequence = TRY(fetch(0));
  for (uint64_t done = 0; done < size; done += half(), ++sequence) {
    if (done + half() < size) TRY(fetch(done + half()));
    TRY(queue_->Await(sequence, kForever));
    TRY(staging_->Read(done % staging_->size(), data + done, std::min(half(), size - done)));
  }
  return {};
}

}  // namespace acceld::client
