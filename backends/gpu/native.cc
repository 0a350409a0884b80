#include "backends/gpu/native.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

#include "backends/gpu/errors.h"
#include "proto/base/shape.h"
#include "proto/posix/memory.h"

namespace acceld::backend::gpu {
namespace {

// A pinned page that only this process has.
struct Words {
  alignas(128) std::atomic<uint64_t> released;  // The CPU writes it, and the stream waits for it.
  alignas(128) std::atomic<uint64_t> reached;   // The stream writes it.
};

// Unpinning waits for every stream, held ones too, so a page is kept for the GPU's next link. So is
// its context, whose release may wait as well.
class SparePages {
 public:
  static SparePages& OfProcess() {
    static auto* pages = new SparePages;  // Links may end while the process exits.
    return *pages;
  }

  Result<Words*> Take(const Context& context) {
    std::unique_lock lock(mutex_);
    const auto spare = pages_.extract(context.uuid());
    lock.unlock();
    void* page = spare ? spare.mapped().words : TRY(NewPage());
    // A reset of the device ends the pin.
    if (!spare || !context.AddressOfPinned(page).ok()) {
      if (Status pinned = context.Pin(page, posix::PageBytes(), true); !pinned.ok()) {
        munmap(page, posix::PageBytes());
        return pinned;
      }
    }
    return new (page) Words{};
  }

  void Put(Words* words, std::shared_ptr<const Context> context) {
    const std::lock_guard lock(mutex_);
    const std::string& uuid = context->uuid();
    pages_.emplace(uuid, Spare{words, std::move(context)});
  }

 private:
  struct Spare {
    Words* words;
    std::shared_ptr<const Context> context;
  };

  static Result<void*> NewPage() {
    void* page = mmap(nullptr, posix::PageBytes(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return posix::ErrnoStatus("cannot map a page");
    // After a fork, a write would otherwise go to a copy that the GPU does not see.
    madvise(page, posix::PageBytes(), MADV_DONTFORK);
    return page;
  }

  std::mutex mutex_;
  std::multimap<std::string, Spare> pages_;
};

class WordLink final : public StreamLink {
 public:
  WordLink(std::shared_ptr<const Context> context, void* stream, Words* words)
      : context_(std::move(context)), stream_(stream), words_(words) {}
  WordLink(const WordLink&) = delete;
  ~WordLink() override { SparePages::OfProcess().Put(words_, std::move(context_)); }

  Status Locate() {
    address_ = TRY(context_->AddressOfPinned(words_));
    return {};
  }

  Status Hold(uint64_t step) override {
    TRY(CheckNotCapturing());
    return context_->WaitForWord(stream_, address_ + offsetof(Words, released), step);
  }

  Status Mark(uint64_t step) override {
    TRY(CheckNotCapturing());
    return context_->WriteWord(stream_, address_ + offsetof(Words, reached), step);
  }

  void Release(uint64_t step) override { words_->released.store(step); }
  uint64_t Reached() override { return words_->reached.load(); }
  Status CheckAlive() override { return context_->CheckAlive(); }

 private:
  Status CheckNotCapturing() const {
    if (!TRY(context_->IsCapturing(stream_))) return {};
    return Fail(Code::kFailedPrecondition,
                "the stream is being captured into a graph, whose replays would not be seen");
  }

  std::shared_ptr<const Context> context_;
  void* stream_;
  Words* words_;
  Address address_ = 0;
};

class Native final : public NativeDevice {
 public:
  explicit Native(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  Result<SharedRange> Share(const void* pointer, uint64_t size) override {
    const auto address = reinterpret_cast<Address>(pointer);
    const Extent extent = TRY(
        BlameClient(*context_, context_->ExtentOf(address), "the pointer is not of device memory"));
    if (extent.ordinal != context_->ordinal()) {
      return Fail(Code::kInvalidArgument, "the memory is on another GPU, this process's number ",
                  extent.ordinal);
    }
    const uint64_t offset = address - extent.base;
    TRY(CheckRange(offset, size, extent.size).In("the allocation ends sooner"));
    const IpcHandle handle =
        TRY(BlameClient(*context_, context_->Share(extent.base),
                        "it is not from the plain allocator, so register its descriptor"));
    return SharedRange{{}, {handle.begin(), handle.end()}, offset};
  }

  Result<std::unique_ptr<StreamLink>> Link(void* stream) override {
    auto link =
        std::make_unique<WordLink>(context_, stream, TRY(SparePages::OfProcess().Take(*context_)));
    TRY(link->Locate());
    return link;
  }

 private:
  std::shared_ptr<const Context> context_;
};

}  // namespace

std::unique_ptr<NativeDevice> MakeNative(std::shared_ptr<const Context> context) {
  return std::make_unique<Native>(std::move(context));
}

}  // namespace acceld::backend::gpu
