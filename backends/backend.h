// The device interface: all that a vendor supplies. Timelines, scheduling, overlapping moves,
// staging and accounting are written once, above it.
//
// Only workers and monitors use it. Any call may fail with kAborted, which means that this process
// can no longer use the driver (a sticky error, a lost device) and must be replaced.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/work.h"
#include "proto/base/result.h"
#include "proto/posix/fd.h"

namespace acceld::backend {

struct DeviceInfo {
  std::string uuid;
  std::string name;
  std::string pci_address;  // "0000:3b:00.0", or empty.
  uint64_t total_bytes = 0;
  uint64_t granularity = 0;          // An allocation takes up a multiple of this.
  uint64_t bandwidth = 0;            // Of its memory at best, in bytes a second, or 0 if unknown.
  std::vector<std::string> peers{};  // The UUIDs of the vendor's devices that it can address.
};

// Memory that one device can address, for as long as this object lives. Destroying it may block,
// and happens on any thread, after the last work that uses it has completed.
class Memory {
 public:
  virtual ~Memory() = default;

  Address address() const { return address_; }
  uint64_t size() const { return size_; }
  bool writable() const { return writable_; }

  // Whether address() is also a pointer for this process's CPU.
  virtual bool on_host() const = 0;

 protected:
  Memory(Address address, uint64_t size, bool writable)
      : address_(address), size_(size), writable_(writable) {}

 private:
  Address address_;
  uint64_t size_;
  bool writable_;
};

// A module's bytes. They stay as they are for as long as any Module made from them.
struct Image {
  std::span<const std::byte> bytes;  // Not empty, and untrusted.
  int fd;                            // A sealed memfd with just those bytes.
};

// Code loaded on one device. Its calls and its destruction may block, and happen on any thread. It
// outlives its kernels.
class Module {
 public:
  virtual ~Module() = default;

  // Fails with kNotFound if there is none. The result can be launched with no further loading.
  virtual Result<std::unique_ptr<Kernel>> Find(const std::string& name) = 0;
};

// Steps that a device runs as one, side by side where their order allows. It is never updated,
// replayed or destroyed while a replay is unfinished. Between replays its memory may be unmapped,
// but then every step that used it is updated before the next. Destruction happens on any thread.
class Graph {
 public:
  virtual ~Graph() = default;

  // Gives a step other work that Device::Admits, with the same kernel if it has one. It must not
  // block. After any failure but kAborted the graph is built anew.
  virtual Status Update(uint32_t step, const Work& work) = 0;
};

struct GraphLimits {
  uint32_t steps = UINT32_MAX;
  bool updates_strided_copies = true;
};

// How far a stream has come.
struct Progress {
  uint64_t reached;  // The latest mark before which all work is complete, or 0.
  bool worked;       // The call did some of the work itself, so calling again at once is useful.
  bool wants_thread = false;  // A call of Lend would be useful.
};

// In-order, asynchronous work on one device. The ring thread, which serves every client and must
// never block, makes all calls but Await and Lend. It is one thread at a time, though not always
// the same. Destruction happens on any thread, and waits for the work.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual Status Copy(const Transfer& transfer) = 0;
  virtual Status Fill(Address dst, uint64_t size, uint8_t value) = 0;
  virtual Status Run(Launch launch) = 0;
  // `graph` is of this stream's device.
  virtual Status Replay(Graph& graph) = 0;

  // Marks the work so far, and makes sure that it starts. Marks count from 1.
  virtual Result<uint64_t> Mark() = 0;

  virtual Result<Progress> Poll() = 0;

  // Blocks, without spinning, until `mark` is reached or the stream has failed; Poll then tells
  // which. It may return sooner, and must once Poll has more to do. It is called from one other
  // thread at a time, while the calls above go on, and only after a Poll that did no work.
  virtual void Await(uint64_t mark) = 0;

  // For a device whose kernels run on this process's threads: runs those that are ready on the
  // calling one, which saves waking another. It returns within some tens of microseconds, unless a
  // kernel's own code takes longer, and then the calls above go on beside it. The work completes
  // without this call too, through Await.
  virtual void Lend() {}
};

// One open device. Its calls may block, and are safe from any thread. It outlives what it makes.
class Device {
 public:
  virtual ~Device() = default;

  // Commits `size` bytes (possibly 0) that read as zeros, and keeps nothing of them: the memory
  // lives as long as the descriptor, its copies and its imports.
  virtual Result<posix::Fd> Allocate(uint64_t size) = 0;

  // Maps what Allocate(size) returned, in this or another process, or the start of memory that a
  // client has registered, whose descriptor and size are untrusted. Does not take the descriptor.
  virtual Result<std::unique_ptr<Memory>> Import(int fd, uint64_t size, bool writable) = 0;

  // The same for `size` bytes, from `offset`, of another process's plain allocation, by the handle
  // that the driver gave that process for it. Both numbers are untrusted.
  virtual Result<std::unique_ptr<Memory>> ImportNative(std::span<const std::byte> /*handle*/,
                                                       uint64_t /*offset*/, uint64_t /*size*/) {
    return Fail(Code::kUnimplemented, "this device takes memory only by a descriptor");
  }

  // Lets this device address another device's memory, by pinning it or through peer access. The
  // result is destroyed before `foreign`. After any failure but kAborted, copies are staged.
  virtual Result<std::unique_ptr<Memory>> Attach(const Memory& foreign) = 0;

  // Host memory from the driver, for this device's streams and the CPU. Only a device that cannot
  // attach host memory is asked for it.
  virtual Result<std::unique_ptr<Memory>> AllocateStaging(uint64_t /*size*/) {
    return Fail(Code::kResourceExhausted, "the driver cannot pin host memory");
  }

  virtual Result<std::unique_ptr<Stream>> CreateStream() = 0;

  // Fails with kInvalidArgument, naming the cause, if the image is damaged or not for this device.
  virtual Result<std::unique_ptr<Module>> Load(const Image& image) = 0;

  // Whether such work, at whatever addresses, can be a step of a Graph. It must not block. A device
  // with no graphs of its own admits nothing, and gets the work one step at a time.
  virtual bool Admits(const Work& /*work*/) const { return false; }

  virtual GraphLimits graph_limits() const { return {}; }

  // After any failure but kAborted, the steps are run one at a time.
  virtual Result<std::unique_ptr<Graph>> Build(std::span<const Step> /*steps*/) {
    return Fail(Code::kUnimplemented, "the device has no graphs of its own");
  }

  // Longer copies and fills are cut into pieces of this many bytes, so that others get a turn.
  virtual uint64_t piece_bytes() const = 0;
};

// One vendor's driver in this process. Its calls may block, and are safe from any thread. It
// outlives its devices.
class Backend {
 public:
  virtual ~Backend() = default;

  // The devices in a stable order. Holds no memory on them.
  virtual Result<std::vector<DeviceInfo>> Enumerate() = 0;

  // Called once for each device that the process uses.
  virtual Result<std::unique_ptr<Device>> Open(std::string_view uuid) = 0;
};

}  // namespace acceld::backend
