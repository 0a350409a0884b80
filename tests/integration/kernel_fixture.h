// A daemon with three host devices, a client that may run kernels, and the test kernels.
#pragma once

#include "tests/integration/fixture.h"

namespace acceld::testing {

inline Module LoadTestModule(const Client& client, const std::string& vendor = "host") {
  return client.load_module_file(vendor + ":0", BuiltPath("tests/kernels/" + vendor + ".module"));
}

// What the kernel `mix` makes of `dst`.
inline Bytes Mixed(Bytes dst, const Bytes& src, uint32_t salt) {
  for (size_t i = 0; i < dst.size(); ++i) {
    dst[i] = static_cast<std::byte>(static_cast<uint8_t>(dst[i]) * 31 +
                                    static_cast<uint8_t>(src[i]) + salt + i);
  }
  return dst;
}

class WithKernels : public WithDaemon {
 protected:
  static constexpr uint64_t kSize = 64;

  WithKernels() : WithDaemon({"--host-devices", "3"}) {}

  Client ConnectWithKernels() const { return connect({.dir = daemon.dir(), .kernels = true}); }

  Buffer Holding(const Bytes& bytes) const {
    Buffer buffer = Allocate(bytes.size());
    buffer.write(bytes);
    return buffer;
  }

  void Run(const Executable& executable, const std::vector<View>& views = {}) const {
    queue.launch(executable, views);
    queue.synchronize();
  }

  // A queue that stands at a wait until `Fail` ends it for good.
  struct Doomed {
    void Fail() {
      signaller.close();
      EXPECT_ERROR(never.wait(1), "ABORTED", "");
    }
    Client signaller;
    Timeline source, never;
    Queue queue;
  };
  Doomed Doom() const {
    Doomed doomed{daemon.Connect()};
    doomed.source = doomed.signaller.timeline();
    const std::string token = doomed.source.export_token();
    doomed.never = client.open<Timeline>(token);
    doomed.queue = client.queue("host:0");
    doomed.queue.wait(doomed.never, 1);
    return doomed;
  }

  // Ends the client's worker with a kernel's fault, and makes a queue on the next.
  void LoseWorker() {
    queue.launch(module.kernel("fault"), {});
    EXPECT_ERROR(queue.synchronize(), "ABORTED", "");
    queue = client.queue("host:0");
  }

  // The base's client, which has no kernels, makes way for one that has.
  Client plain = std::exchange(client, ConnectWithKernels());
  Queue queue = client.queue("host:0");
  Module module = LoadTestModule(client);
  Kernel mix = module.kernel("mix");
};

}  // namespace acceld::testing
