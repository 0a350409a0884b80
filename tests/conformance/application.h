// A program that uses a vendor's own API beside acceld, on one device. Mistakes
// throw. It loads the driver, so it is made in a child process.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "proto/posix/fd.h"
#include "tests/conformance/fixture.h"
#include "tests/fakes/core/driver_fixture.h"

namespace acceld::testing {

class Application {
 public:
  static std::unique_ptr<Application> Start(const Device& device);
  virtual ~Application() = default;

  // Null but in Level Zero.
  virtual void* context() = 0;

  virtual std::byte* Allocate(uint64_t size) = 0;
  virtual void Free(void* memory) = 0;
  // Of new memory on the device.
  virtual posix::Fd NewDescriptor(uint64_t size) = 0;

  // These two go into the stream.
  virtual void* stream() = 0;
  virtual void Fill(void* dst, uint8_t value, uint64_t size) = 0;
  virtual void Copy(void* dst, const void* src, uint64_t size) = 0;
  // Of the stream, into a graph. Level Zero has none.
  virtual void BeginCapture() {}
};

// What a test's child has: the application, and a client with a worker of its own.
struct Inside {
  Mapping Map(const Buffer& buffer) const { return buffer.map_in(app.context()); }

  Application& app;
  const Line& parent;
  Client client;
  Stream stream;
};

// The tests that need a driver, and so leave `host` out.
class NativeConformance : public Conformance {
 protected:
  using Body = std::function<void(Inside&)>;

  // Null on real hardware.
  const FakeDriver* driver() const { return static_cast<const FakeDriver*>(fake.get()); }
  std::string vendor() const { return device.substr(0, device.find(':')); }
  bool takes_descriptors_only() const { return vendor() == "ze"; }

  // In a child. Throws if an expectation fails.
  void Enter(const Line& parent, const Body& body) const;
  Process Start(const Body& body) const {
    return Process([&](const Line& parent) { Enter(parent, body); });
  }
  void Run(const Body& body) const { EXPECT_EQ(Start(body).Wait(), 0); }
};

}  // namespace acceld::testing
