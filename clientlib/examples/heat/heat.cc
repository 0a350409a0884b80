// Heat spreads over a plate that is split by columns over several devices. One
// step is a graph: a kernel on each strip, then strided copies of the edge columns into the
// neighbours' rims. It is built once, replayed for each step, and checked against a serial run.
// The build makes the kernel's module for host, and for cuda where it finds nvcc.
//
//   heat [--dot] DEVICE...     --dot prints the graph instead of running it
#include <acceld/acceld.hpp>
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <stdexcept>

namespace {

constexpr uint32_t kRows = 200, kColumns = 302;  // With a rim, whose temperature is fixed.
constexpr int kSteps = 500;
constexpr uint32_t kThreads = 128;
constexpr uint64_t kCell = sizeof(float);

// Row-major cells in a view.
struct Grid {
  acceld::View cells;
  uint32_t width;

  acceld::View FromColumn(uint32_t column) const {
    return cells.view(column * kCell, cells.size() - column * kCell);
  }
};

acceld::Strides Columns(uint32_t count, const Grid& to, const Grid& from) {
  return {kRows, count * kCell, to.width * kCell, from.width * kCell};
}

// The plate's columns from `first` on. The outer two are the rim: copies of the neighbours' edges.
struct Strip {
  std::string device;
  uint32_t first, width;

  uint64_t bytes() const { return kRows * kCell * width; }
};

std::vector<Strip> Split(const std::vector<std::string>& devices) {
  const auto start = [&](size_t i) {
    return static_cast<uint32_t>((kColumns - 2) * i / devices.size());
  };
  std::vector<Strip> strips(devices.size());
  for (size_t i = 0; i < strips.size(); ++i) {
    strips[i] = {devices[i], start(i), start(i + 1) - start(i) + 2};
  }
  return strips;
}

// One kernel, with an incarnation from the module beside this program for each vendor in use.
acceld::Kernel LoadDiffuse(const acceld::Client& client, const std::vector<std::string>& devices) {
  const std::vector<acceld::Device> all = client.devices();
  std::map<std::string, std::string> by_vendor;
  for (const std::string& name : devices) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const acceld::Device& device) {
      return device.id == name || device.uuid == name;
    });
    if (found == all.end()) throw std::runtime_error("there is no device \"" + name + '"');
    by_vendor.emplace(found->vendor, found->id);
  }
  std::vector<acceld::Kernel> kernels;
  for (const auto& [vendor, device] : by_vendor) {
    auto path = std::filesystem::read_symlink("/proc/self/exe");
    path.replace_filename("diffuse_" + vendor + ".module");
    if (!std::filesystem::exists(path)) {
      throw std::runtime_error(
          device + " needs " + path.string() +
          ": the build makes a module only for host, and for cuda where it finds nvcc");
    }
    kernels.push_back(client.load_module_file(device, path).kernel("diffuse"));
  }
  return acceld::Kernel::combine(kernels);
}

// Slot 2i has strip i's temperatures now, and slot 2i + 1 gets the next.
acceld::Graph BuildStep(const acceld::Client& client, const acceld::Kernel& diffuse,
                        const std::vector<Strip>& strips) {
  acceld::Graph graph = client.graph();
  std::vector<Grid> next;
  std::vector<acceld::Node> computed;
  for (uint32_t i = 0; i < strips.size(); ++i) {
    const Strip& strip = strips[i];
    const acceld::View now = acceld::slot(2 * i, strip.bytes());
    next.push_back({acceld::slot(2 * i + 1, strip.bytes()), strip.width});
    const acceld::Extent blocks((strip.width - 2 + kThreads - 1) / kThreads, kRows - 2);
    computed.push_back(graph.kernel(strip.device, diffuse, {.grid = blocks, .block = kThreads},
                                    {next[i].cells, acceld::in(now), strip.width}, {},
                                    "strip " + std::to_string(i)));
  }
  for (size_t left = 0, right = 1; right < strips.size(); ++left, ++right) {
    const Grid &a = next[left], &b = next[right];
    graph.copy_strided(strips[right].device, b.FromColumn(0), a.FromColumn(a.width - 2),
                       Columns(1, b, a), {computed[left]}, "left rim");
    graph.copy_strided(strips[left].device, a.FromColumn(a.width - 1), b.FromColumn(1),
                       Columns(1, a, b), {computed[right]}, "right rim");
  }
  return graph;
}

std::vector<float> RunSplit(const acceld::Client& client, const acceld::Executable& step,
                            const std::vector<Strip>& strips, std::vector<float> cells) {
  const Grid plate{client.allocate("host:0", cells.size() * kCell), kColumns};
  plate.cells.write(cells);
  const acceld::Queue queue = client.queue(strips.front().device);
  std::vector<acceld::View> views;  // One for each slot.
  for (const Strip& strip : strips) {
    for (int copy = 0; copy < 2; ++copy) {
      const Grid own{client.allocate(strip.device, strip.bytes()), strip.width};
      queue.copy_strided(own.cells, plate.FromColumn(strip.first), Columns(own.width, own, plate));
      views.push_back(own.cells);
    }
  }
  for (int done = 0; done < kSteps; ++done) {
    queue.launch(step, views);
    for (size_t i = 0; i < views.size(); i += 2) std::swap(views[i], views[i + 1]);
  }
  for (size_t i = 0; i < strips.size(); ++i) {
    const Grid own{views[2 * i], strips[i].width};
    queue.copy_strided(plate.FromColumn(strips[i].first), own.cells,
                       Columns(own.width, plate, own));
  }
  queue.synchronize();
  plate.cells.read_into(cells);
  return cells;
}

std::vector<float> RunSerial(std::vector<float> now) {
  std::vector<float> next = now;
  for (int done = 0; done < kSteps; ++done, now.swap(next)) {
    for (size_t row = kColumns; row + kColumns < now.size(); row += kColumns) {
      for (size_t i = row + 1; i < row + kColumns - 1; ++i) {
        next[i] = (now[i - 1] + now[i + 1] + now[i - kColumns] + now[i + kColumns]) / 4;
      }
    }
  }
  return now;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> devices(argv + 1, argv + argc);
  const bool dot = std::erase(devices, "--dot") != 0;
  if (devices.empty() || devices.size() > kColumns - 2) {
    std::cerr << "usage: heat [--dot] DEVICE...   with 1 to " << kColumns - 2
              << " ids or UUIDs, such as cuda:0 or host:0\n";
    return 2;
  }
  const acceld::Client client = acceld::connect({.kernels = true});
  const std::vector<Strip> strips = Split(devices);
  const acceld::Graph graph = BuildStep(client, LoadDiffuse(client, devices), strips);
  if (dot) {
    std::cout << graph.dot();
    return 0;
  }

  std::vector<float> start(kRows * kColumns);
  for (size_t i = 0; i < start.size(); ++i) start[i] = static_cast<float>(20 + i * i % 81);
  const bool agree = RunSplit(client, graph.finalize(), strips, start) == RunSerial(start);
  std::cout << kSteps << " steps on " << strips.size() << " strips "
            << (agree ? "agree with" : "DIFFER from") << " the serial run\n";
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "heat: " << error.what() << '\n';
  return 1;
}
