#include "daemon/worker/finalizer.h"

#include "daemon/worker/command.h"
#include "daemon/worker/parcel.h"

namespace acceld::worker {

using graph::Site;

void Finalizer::Start(posix::Fd file, std::vector<DeviceIndex> devices) {
  context_.offload.Run(
      [file = std::move(file), devices = std::move(devices)]() mutable -> Result<PartsPtr> {
        const Parcel parcel = TRY(Parcel::Open(std::move(file)));
        auto parts = std::make_unique<Executable::Parts>();
        parts->description = TRY(graph::Description::Parse(parcel.image().bytes, devices));
        parts->sites.reserve(parts->description.size());
        parts->devices.resize(limits::kDevices);
        return parts;
      },
      [this, self = shared_from_this()](Result<PartsPtr> parts) {
        if (!parts.ok()) return Finish(parts.status());
        parts_ = *std::move(parts);
        context_.scheduler.Wake(*this);
      });
}

uint64_t Finalizer::TakeTurn() {
  uint64_t cost = 0;
  for (; done_ && cost < kTurnCost; cost += kCommandCost) {
    const Result<bool> stepped = Step();
    if (!stepped.ok()) Finish(stepped.status());
    if (!stepped.ok() || !*stepped) break;
    if (executable_) cost += kTurnCost / 4;
  }
  return cost;
}

Result<bool> Finalizer::Step() {
  if (executable_) return BuildSegment();
  if (!parts_) return false;
  const graph::Description& description = parts_->description;
  if (requested_ < description.size()) {
    // All at once, not one round trip after another. FindSite meets any refusal again.
    shm::ForEachHandle(description.command(requested_++), [this](Handle handle, bool /*written*/) {
      if (!shm::SlotOf(handle)) bindings_.Prepare(handle).Ignore();
    });
    return true;
  }
  const auto node = static_cast<uint32_t>(parts_->sites.size());
  if (node == description.size()) {
    Partition();
    return true;
  }
  const Result<std::optional<Site>> site = FindSite(node);
  if (!site.ok()) {
    return site.status().In(
        Cat(description.Name(node), " on ", context_.devices.id(description.device(node))));
  }
  if (*site) parts_->sites.push_back(**site);
  return site->has_value();
}

Result<std::optional<Site>> Finalizer::FindSite(uint32_t node) {
  const shm::WireSpan command = parts_->description.command(node);
  const DeviceIndex wanted = parts_->description.device(node);
  const shm::WireCommand& head = command.front();
  if (head.op == shm::Op::kWait || head.op == shm::Op::kSignal) {
    const auto accept = [](const Command&) { return kCommandCost; };
    if (TRY(Command::Check(head, bindings_, accept)) == 0) return std::nullopt;
    return Site{Site::Mode::kAlone, wanted};
  }
  const auto lowered = TRY(Lowered::From(command, wanted, context_.devices, bindings_, true));
  if (!lowered) return std::nullopt;
  if (head.op == shm::Op::kKernel)
    modules_.insert((*bindings_.FindReady(head.operands.target))->module);

  const auto itself = [](backend::Device& opened) { return Result<backend::Device*>(&opened); };
  backend::Device** device =
      TRY(context_.Reach(devices_[lowered->device], *this, lowered->device, itself));
  if (device == nullptr) return std::nullopt;
  parts_->devices[Raw(lowered->device)] = *device;
  const backend::GraphLimits limits = (*device)->graph_limits();
  const bool rebuilds = !limits.updates_strided_copies && head.op == shm::Op::kCopy &&
                        head.operands.shape.count > 1 && NamesSlot(head);
  if (!lowered->work || rebuilds || !(*device)->Admits(*lowered->work)) {
    return Site{Site::Mode::kInOrder, lowered->device};
  }
  const float by_traffic = static_cast<float>(lowered->Traffic()) /
                           static_cast<float>(NativeSegment::MostTraffic(**device));
  if (by_traffic > 1) return Site{Site::Mode::kInOrder, lowered->device};
  return Site{Site::Mode::kNative, lowered->device,
              std::max(by_traffic, 1 / static_cast<float>(limits.steps))};
}

void Finalizer::Partition() {
  context_.offload.Run(
      [parts = std::move(parts_), first_host = context_.devices.first_host()]() mutable {
        parts->Partition(first_host);
        return std::move(parts);
      },
      [this, self = shared_from_this()](PartsPtr parts) {
        parts->modules = std::move(modules_);
        executable_ = std::make_shared<Executable>(context_, std::move(parts));
        context_.scheduler.Wake(*this);
      });
}

bool Finalizer::BuildSegment() {
  for (; built_ < executable_->schedule().size(); ++built_) {
    NativeSegment* segment = executable_->native(built_);
    if (segment == nullptr || segment->names_slots()) continue;
    const NativeSegment::State state = segment->Prepare(context_, *executable_, bindings_);
    if (state == NativeSegment::State::kWaiting) return false;
    if (state != NativeSegment::State::kWorking) ++built_;
    return true;
  }
  Finish(std::move(executable_));
  return true;
}

void Finalizer::Finish(Result<std::shared_ptr<Executable>> result) {
  if (done_) std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace acceld::worker
