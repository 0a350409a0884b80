// Attaches to the published file and streams it into host memory, frame by frame. It never touches
// a byte: it queues the copies, and the daemon runs each when its slot is free.
#include "frames.h"

int main() {
  return demo::Main([] {
    const acceld::Client client = acceld::connect();
    const acceld::Buffer file = client.open_name("demo/file");
    const acceld::Buffer slots = client.allocate("host:0", demo::kSlots * demo::kFrameBytes);
    const acceld::Queue queue = client.queue(file.device());
    const acceld::Timeline filled = client.timeline();
    slots.publish("demo/slots", {.writable = true});
    filled.publish("demo/filled");
    const auto drained = client.open_name<acceld::Timeline>("demo/drained", demo::kMeetWithin);

    for (uint64_t i = 0; i < demo::FrameCount(file.size()); ++i) {
      const demo::Frame frame = demo::FrameAt(i, file.size());
      if (i >= demo::kSlots) queue.wait(drained, i - demo::kSlots + 1);
      queue.copy(slots.view(frame.slot_offset, frame.size), file.view(frame.offset, frame.size));
      queue.signal(filled, i + 1);
    }
    queue.synchronize();
  });
}
