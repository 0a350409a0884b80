// Loads a file onto the node's first device and publishes it. Prints the device, the size and the
// checksum of what it read, and then stays until it is killed.
#include <unistd.h>
#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "frames.h"

namespace {

void Load(const std::filesystem::path& path) {
  const uint64_t size = std::filesystem::file_size(path);
  std::ifstream file(path, std::ios::binary);
  const acceld::Client client = acceld::connect();
  // Accelerators come first, and the host last.
  const acceld::Buffer buffer = client.allocate(client.devices().front().id, size);

  std::vector<char> chunk(demo::kFrameBytes);
  uint64_t checksum = 0;
  for (uint64_t i = 0; i < demo::FrameCount(size); ++i) {
    const demo::Frame frame = demo::FrameAt(i, size);
    if (!file.read(chunk.data(), static_cast<std::streamsize>(frame.size))) break;
    checksum = XXH3_64bits_withSeed(chunk.data(), frame.size, checksum);
    buffer.write(std::span(chunk).first(frame.size), frame.offset);
  }
  if (!file || file.peek() != EOF) throw std::runtime_error("cannot read the file as a whole");

  buffer.publish("demo/file");
  std::cout << buffer.device() << ' ' << size << ' ' << std::hex << checksum << std::endl;
  pause();
}

}  // namespace

int main(int argc, char** argv) {
  return demo::Main([&] { Load(argc == 2 ? argv[1] : throw std::runtime_error("give one file")); });
}
