// What a test shares with every process that has loaded a fake driver: one file, mapped by all, in
// which the test describes the machine and plants faults, and the drivers count what they do.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace acceld::fake {

inline constexpr int kMaxDevices = 8;

// The ways that a copy can go. Each device has a link for each, which its streams share.
enum class Route : uint8_t { kHostToDevice, kDeviceToHost, kLocal, kPeer, kHostToHost, kPageable };
inline constexpr size_t kLinks = 4;  // The first routes. The others are the CPU's work.

struct Machine {
  int devices = 3;
  uint64_t device_bytes = uint64_t{16} << 30;
  // Devices with the same number here have peer access to each other.
  std::array<int, kMaxDevices> islands = {0, 0, 2, 3, 4, 5, 6, 7};
  int driver_version = 0;  // In the vendor's numbering. 0 is that of its header.
  bool shares_memory = true;
  bool pins_read_only = true;
  bool host_pointer_is_device_pointer = false;
  int max_pitch = INT32_MAX;
  // What a stream holds unfinished. A real driver would block the call that brings more.
  uint64_t queue_calls = 1024;
  uint64_t queue_copies = 8192;
  // In bytes a second, by Route. At 0 a copy takes as long as the CPU needs.
  std::array<uint64_t, kLinks> bandwidths{};
};

// Every driver call is a point, under its own name. These are the others.
inline constexpr std::string_view kExecute = "execute";  // A stream starts on any work.
inline constexpr std::string_view kHostToDeviceBytes = "host to device bytes";
inline constexpr std::string_view kDeviceToHostBytes = "device to host bytes";
inline constexpr std::string_view kHostToHostBytes = "host to host bytes";
inline constexpr std::string_view kLocalBytes = "local bytes";
inline constexpr std::string_view kPeerBytes = "peer bytes";
inline constexpr std::string_view kPageableBytes = "pageable bytes";
inline constexpr std::string_view kBatchedCopies = "batched copies";
inline constexpr std::string_view kKernelsRun = "kernels run";  // To their end, in graphs too.

struct Fault {
  enum Action { kNone, kError, kCrash, kHang };
  static constexpr int kAlways = INT32_MAX;

  Action action = kNone;
  int error = 0;  // The vendor's number, for kError.
  int times = kAlways;
};

// All of it is safe from any thread of any process.
class Board {
 public:
  Board(const Machine& machine, uint32_t id) : machine_(machine), id_(id) {}

  const Machine& machine() const { return machine_; }
  // Tells this machine from those of tests that run beside it.
  uint32_t id() const { return id_; }

  void Add(std::string_view point, uint64_t amount) { At(point).count += amount; }
  uint64_t count(std::string_view point) { return At(point).count; }

  // Counts one visit and suffers the point's fault, if any. Returns the error to report, or 0.
  int Visit(std::string_view point);

  // Replaces the point's fault. Any but a hang lets go of the threads that hang there.
  void Inject(std::string_view point, Fault fault);
  // How many threads hang at the point, or died there.
  int hanging(std::string_view point) { return At(point).hanging; }

  // Notes, also on standard error, that a caller broke the vendor's contract.
  void Breach(std::string_view text);
  // A line for each, as far as there is room.
  std::string breaches() const;

  // No less than the memory in use on a device.
  std::atomic<uint64_t>& usage_bound(int device) { return usage_bounds_.at(device); }

  // Books a device's link for so many bytes, and returns when they will have crossed it.
  std::chrono::steady_clock::time_point Book(int device, Route route, uint64_t bytes);

 private:
  struct Point {
    std::atomic<size_t> key;
    std::atomic<uint64_t> count;
    std::atomic<Fault::Action> action;
    std::atomic<int> error;
    std::atomic<int> times;
    std::atomic<int> hanging;
    std::atomic<uint32_t> releases;  // A futex.
  };

  Point& At(std::string_view point);

  Machine machine_;
  uint32_t id_;
  std::array<Point, 512> points_{};
  std::array<std::atomic<uint64_t>, kMaxDevices> usage_bounds_{};
  std::array<std::array<std::atomic<int64_t>, kLinks>, kMaxDevices> links_free_at_{};
  std::atomic<size_t> breach_bytes_{0};
  std::array<char, 4096> breach_text_{};
};

// The board in the file that an environment variable names, mapped for good. Without the variable,
// a board for this process alone, of a default machine that all such processes share.
Board& BoardNamedBy(const char* variable);

}  // namespace acceld::fake
