// Large copies and fills. Ours and the peer work on the same pages.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/host/kernels.h"
#include "backends/host/threads.h"
#include "proto/base/shape.h"
#include "proto/base/sizes.h"
#include "tests/bench/bytes.h"
#include "tests/bench/peers.h"
#include "tests/bench/rows.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

constexpr int kBandwidthRounds = 9;
constexpr uint64_t kRoom = 256 * kMiB;
constexpr uint64_t kStridedBytes = 64 * kMiB;

using Action = std::function<void()>;

class Workbench {
 public:
  explicit Workbench(Report& report) : report_(report) { Stamp(src_.bytes, 1); }

  // The offsets put both sides off their alignment.
  void Copy(uint64_t size, uint64_t dst_offset, uint64_t src_offset, std::optional<double> target) {
    const View to = dst_.buffer.view(dst_offset, size);
    const View from = src_.buffer.view(src_offset, size);
    Compare({Cat("copy ", FormatSize(size), dst_offset != 0 ? ", unaligned" : ""), "memcpy",
             kGigabytesPerSecond, target},
            size, Clear(to), Ours([&] { queue_.copy(to, from); }),
            Timed([&] { std::memcpy(Dst(dst_offset), &src_.bytes[src_offset], size); }),
            [&] { return std::memcmp(Dst(dst_offset), &src_.bytes[src_offset], size) == 0; });
  }

  // What the memory system allows: the device's own loop on every core, with nothing around it.
  void CopyBesideBareThreads() {
    namespace host = backend::host;
    const auto bare = [&] {
      std::atomic<uint64_t> next = 0;
      host::RunOnThreads(host::UsefulThreads(), [&] {
        for (uint64_t at = 0; (at = next.fetch_add(kMiB)) < kRoom;) {
          host::CopyBlocks(reinterpret_cast<uint8_t*>(Dst(at)),
                           reinterpret_cast<uint8_t*>(&src_.bytes[at]), Shape::Contiguous(kMiB),
                           host::Stores::kStreaming);
        }
      });
    };
    Compare({Cat("copy ", FormatSize(kRoom), ", to the floor"), "bare threads, streaming stores",
             kGigabytesPerSecond},
            kRoom, Clear(dst_.buffer), Ours([&] { queue_.copy(dst_.buffer, src_.buffer); }),
            Timed(bare), Holds(0, kRoom));
  }

  void Fill(uint64_t size) {
    constexpr uint8_t kValue = 0xa5;
    const View to = dst_.buffer.view(0, size);
    Compare(
        {Cat("fill ", FormatSize(size)), "memset", kGigabytesPerSecond}, size, Clear(to),
        Ours([&] { queue_.fill(to, kValue); }), Timed([&] { std::memset(Dst(0), kValue, size); }),
        [&] { return *Dst(0) == std::byte{kValue} && std::memcmp(Dst(0), Dst(1), size - 1) == 0; });
  }

  void Move(uint64_t size, uint64_t to, uint64_t from) {
    Compare(
        {Cat("move ", FormatSize(size), to > from ? " up by " : " down by ",
             FormatSize(std::max(to, from) - std::min(to, from))),
         "memmove", kGigabytesPerSecond},
        size, [&] { std::memcpy(Dst(from), src_.bytes.data(), size); },
        Ours([&] { queue_.copy(dst_.buffer.view(to, size), dst_.buffer.view(from, size)); }),
        Timed([&] { std::memmove(Dst(to), Dst(from), size); }), Holds(to, size));
  }

  // The other buffer's mapping stands for the caller's own memory.
  void WriteAndRead(uint64_t size) {
    const View to = dst_.buffer.view(0, size);
    const Trial plain = Timed([&] { std::memcpy(Dst(0), src_.bytes.data(), size); });
    Compare({Cat("write ", FormatSize(size)), "memcpy", kGigabytesPerSecond}, size, Clear(to),
            Timed([&] { to.write(src_.bytes.first(size)); }), plain, Holds(0, size));
    Compare({Cat("read ", FormatSize(size)), "memcpy", kGigabytesPerSecond}, size, Clear(to),
            Timed([&] { src_.buffer.read_into(dst_.bytes.first(size)); }), plain, Holds(0, size));
  }

  // One of the strides is the block.
  void Strided(uint64_t block, uint64_t dst_stride, uint64_t src_stride,
               std::optional<double> target) {
    const uint64_t stride = std::max(dst_stride, src_stride);
    const uint64_t count = std::min({kStridedBytes / block, kRoom / stride, kStridedBytes / 8});
    const Shape shape{count, block, dst_stride, src_stride};
    const bool gather = dst_stride == block;
    const View to = dst_.buffer.view(0, shape.dst_extent());
    if (!mpi_) mpi_.emplace(StartMpi({sched_getcpu()}));
    Compare({Cat(gather ? "gather " : "scatter ", FormatSize(shape.bytes()), ", ", block,
                 " B of every ", stride),
             gather ? "MPI_Pack" : "MPI_Unpack", kGigabytesPerSecond, target},
            shape.bytes(), Clear(to), Ours([&] {
              queue_.copy_strided(to, src_.buffer, {count, block, dst_stride, src_stride});
            }),
            mpi_->AsTrial(Cat("pack ", daemon_.dir(), ' ', tokens_, ' ', count, ' ', block, ' ',
                              dst_stride, ' ', src_stride)),
            [&] { return HoldsBlocks(shape); });
  }

 private:
  // `ours` and `peer` return seconds. Every run of either is prepared and checked.
  void Compare(const Case& what, uint64_t bytes, const Action& prepare, const Trial& ours,
               const Trial& peer, const std::function<bool()>& right) {
    const auto checked = [&](const Trial& work) -> Trial {
      return [&] {
        prepare();
        const double seconds = work();
        Require(right(), Cat("wrong bytes after: ", what.name).c_str());
        return static_cast<double>(bytes) / 1e9 / seconds;
      };
    };
    report_.Compare(what, what.target ? 2 * kBandwidthRounds : kBandwidthRounds, checked(ours),
                    checked(peer));
  }

  static Trial Timed(const Action& action) {
    return [action] { return Seconds(action); };
  }

  Trial Ours(const Action& submit) const {
    return Timed([this, submit] {
      submit();
      queue_.synchronize();
    });
  }

  Action Clear(const View& view) const {
    return [this, &view] { std::memset(Dst(view.offset()), 0, view.size()); };
  }

  std::function<bool()> Holds(uint64_t at, uint64_t size) const {
    return [this, at, size] { return std::memcmp(Dst(at), src_.bytes.data(), size) == 0; };
  }

  bool HoldsBlocks(const Shape& shape) const {
    for (uint64_t i = 0; i < shape.count; ++i) {
      const std::byte* from = &src_.bytes[i * shape.src_stride];
      if (std::memcmp(Dst(i * shape.dst_stride), from, shape.block) != 0) return false;
    }
    return true;
  }

  std::byte* Dst(uint64_t offset) const { return &dst_.bytes[offset]; }

  Report& report_;
  const testing::Daemon daemon_;
  const Client client_ = daemon_.Connect();
  const Queue queue_ = client_.queue(kDevice);
  const Mapped dst_{client_, kRoom};
  const Mapped src_{client_, kRoom};
  const std::string tokens_ = Cat(dst_.buffer.export_token({.writable = true}), ' ',
                                  src_.buffer.export_token({.writable = true}));
  std::optional<Team> mpi_;
};

}  // namespace

void LargeCopy(Report& report) {
  Workbench bench(report);
  bench.Copy(kRoom, 0, 0, 1.8);
  bench.CopyBesideBareThreads();
}

void StridedCopies(Report& report) {
  Workbench bench(report);
  bench.Strided(8, 8, 16, 2);
  bench.Strided(64, 64, 128, 1.5);
  bench.Strided(1024, 1024, 2048, 1.5);
}

void UntunedCopies(Report& report) {
  Workbench bench(report);
  for (const uint64_t size : {700'001, 5'000'003, 100'000'007}) bench.Copy(size, 13, 7, {});
  for (const uint64_t size : {5'000'003, 100'000'007}) bench.Fill(size);
  bench.Move(50'000'017, 1001, 0);
  bench.Move(50'000'017, 0, 1001);
  bench.Move(50'000'017, 20'000'003, 0);
  bench.WriteAndRead(50'000'017);
  bench.Strided(3, 3, 4, {});
  bench.Strided(3, 7, 3, {});
  bench.Strided(23, 23, 57, {});
  bench.Strided(100, 173, 100, {});
  bench.Strided(1000, 1000, 1500, {});
  bench.Strided(12, 12, 4100, {});
}

}  // namespace acceld::bench
