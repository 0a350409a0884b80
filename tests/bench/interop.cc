// Pointer lookup and copies of private memory.
#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "proto/base/sizes.h"
#include "proto/base/text.h"
#include "tests/bench/bytes.h"
#include "tests/bench/rows.h"
#include "tests/bench/timing.h"
#include "tests/fakes/fake_hip.h"
#include "tests/support/daemon.h"

namespace acceld::bench {
namespace {

constexpr int kRounds = 9;

double ThreadSeconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

// Each thread asks about all the pointers, in a random order. `hits` of them must be found.
template <typename Find>
double TimeLookups(const std::vector<std::byte*>& pointers, int threads, size_t hits,
                   const Find& find) {
  std::vector<size_t> found(threads);
  std::vector<double> seconds(threads);
  {
    std::vector<std::jthread> team(threads);
    for (int i = 0; i < threads; ++i) {
      team[i] = std::jthread([&, i] {
        const double start = ThreadSeconds();
        found[i] = std::count_if(pointers.begin(), pointers.end(), find);
        seconds[i] = ThreadSeconds() - start;
      });
    }
  }
  Require(std::count(found.begin(), found.end(), hits) == threads, "a lookup was wrong");
  return 1e9 * Median(seconds) / static_cast<double>(pointers.size());
}

void CompareLookups(Report& report, const Client& client, uint64_t count) {
  constexpr uint64_t kBytes = 128;  // Of each mapping, and of the gap after it.
  const Buffer buffer = client.allocate(kDevice, 2 * kBytes * count);
  std::vector<Mapping> mappings(count);
  std::map<std::byte*, uint64_t> tree;
  std::mutex mutex;
  for (uint64_t i = 0; i < count; ++i) {
    mappings[i] = buffer.view(2 * kBytes * i, kBytes).map();
    tree[mappings[i].data()] = kBytes;
  }
  const auto ours = [&](std::byte* pointer) { return client.find(pointer).has_value(); };
  const auto peer = [&](std::byte* pointer) {
    const std::lock_guard lock(mutex);
    const auto& [base, size] = *std::prev(tree.upper_bound(pointer));
    return pointer < base + size;
  };
  std::mt19937_64 random(count);
  for (const auto& [hit, threads] : {std::pair{true, 1}, {false, 1}, {true, 2}}) {
    std::vector<std::byte*> pointers(500'000);
    for (std::byte*& pointer : pointers) {
      pointer = mappings[random() % count].data() + (hit ? 1 : kBytes);
    }
    const size_t hits = hit ? pointers.size() : 0;
    report.Compare(
        {Cat(hit ? "hit" : "miss", " among ", count, threads > 1 ? ", 2 threads" : ""),
         "std::map and a mutex", kNanoseconds},
        kRounds, [&, threads = threads] { return TimeLookups(pointers, threads, hits, ours); },
        [&, threads = threads] { return TimeLookups(pointers, threads, hits, peer); });
  }
}

void CompareCopies(Report& report, const Client& client, const std::string& device, uint64_t size) {
  const Buffer buffer = client.allocate(device, size);
  const Queue queue = client.queue(device);
  std::vector<std::byte> source(size);
  std::vector<std::byte> back(size);
  const int batch = static_cast<int>(std::clamp<uint64_t>(8 * kMiB / size, 1, 50));
  uint64_t seed = 0;
  const auto time = [&](bool writes, const std::function<void()>& copy) -> Trial {
    return [&, writes, copy] {
      Stamp(source, ++seed);
      if (!writes) buffer.write(source);
      const double nanoseconds = batch > 1 ? NanosecondsEach(batch, copy) : 1e9 * Seconds(copy);
      if (writes) buffer.read_into(back);
      RequireStamp(back, seed);
      return nanoseconds / 1e3;
    };
  };
  const std::string what = Cat(FormatSize(size), ", ", device);
  const Trial write = time(true, [&] {
    queue.write(buffer, source);
    queue.synchronize();
  });
  const Trial read = time(false, [&] {
    queue.read(buffer, back);
    queue.synchronize();
  });
  report.Compare({"write " + what, "view.write", kMicroseconds}, kRounds, write,
                 time(true, [&] { buffer.write(source); }));
  report.Compare({"read " + what, "view.read", kMicroseconds}, kRounds, read,
                 time(false, [&] { buffer.read_into(back); }));
  if (device != kDevice) return;
  const Mapping mapping = buffer.map();
  report.Compare({"write " + what, "memcpy", kMicroseconds}, kRounds, write,
                 time(true, [&] { std::memcpy(mapping.data(), source.data(), size); }));
}

}  // namespace

void PointerLookups(Report& report) {
  const testing::Daemon daemon;
  for (const uint64_t count : {10, 10'000}) CompareLookups(report, daemon.Connect(), count);
}

void PrivateCopies(Report& report) {
  const testing::FakeHip hip;
  const testing::Daemon daemon({.environment = hip.environment()});
  const Client client = daemon.Connect();
  for (const char* device : {kDevice, "hip:0"}) {
    for (const uint64_t size : {4 * kKiB, 256 * kKiB, kMiB, 8 * kMiB, 128 * kMiB}) {
      CompareCopies(report, client, device, size);
    }
  }
}

}  // namespace acceld::bench
