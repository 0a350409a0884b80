// Reads each frame where it lies, with no copy. Prints the checksum and the seconds that it took.
#include <xxhash.h>

#include <iostream>

#include "frames.h"

int main() {
  return demo::Main([] {
    const acceld::Client client = acceld::connect();
    const uint64_t size = client.open_name("demo/file").size();
    const acceld::Mapping slots = client.open_name("demo/slots", demo::kMeetWithin).map();
    const auto filled = client.open_name<acceld::Timeline>("demo/filled", demo::kMeetWithin);
    const acceld::Timeline drained = client.timeline();

    const auto start = std::chrono::steady_clock::now();
    drained.publish("demo/drained");
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < demo::FrameCount(size); ++i) {
      const demo::Frame frame = demo::FrameAt(i, size);
      filled.wait(i + 1);
      checksum = XXH3_64bits_withSeed(slots.data() + frame.slot_offset, frame.size, checksum);
      drained.signal(i + 1);
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::cout << std::hex << checksum << ' ' << std::fixed << took.count() << '\n';
  });
}
