#include "tests/fakes/core/driver_fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include "tests/fakes/core/vram.h"

namespace acceld::testing {
namespace {

constexpr std::string_view kSearchPath = "LD_LIBRARY_PATH=";

std::string FolderOf(const std::string& file) { return std::filesystem::path(file).parent_path(); }

std::string SearchFirst(const std::string& folders) {
  const char* rest = std::getenv("LD_LIBRARY_PATH");
  return Cat(kSearchPath, folders, rest != nullptr ? Cat(':', rest) : "");
}

// Processes of any user may join the machine.
posix::Mapping CreateBoardFile(const std::string& path) {
  const posix::Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  Result<posix::Mapping> mapping = posix::Mapping::Create(file.get(), sizeof(fake::Board), true);
  if (!mapping.ok() || fchmod(file.get(), 0666) != 0 ||
      ftruncate(file.get(), sizeof(fake::Board)) != 0) {
    throw std::runtime_error("cannot create " + path);
  }
  return *std::move(mapping);
}

}  // namespace

FakeDriver::FakeDriver(const fake::Machine& machine, const std::string& library,
                       const char* board_variable, const char* visible_devices_variable)
    : library_(BuiltPath(library)),
      mapping_(CreateBoardFile(folder_.path() / "board")),
      board_(new (mapping_.data()) fake::Board(machine, std::random_device()())) {
  if (!std::filesystem::exists(library_)) throw std::runtime_error(library_ + " is not built");
  std::string visible;
  for (int device = 0; device < machine.devices; ++device) {
    visible += Cat(device > 0 ? "," : "", device);
  }
  environment_ = {SearchFirst(FolderOf(library_)),
                  Cat(board_variable, '=', (folder_.path() / "board").string()),
                  Cat(visible_devices_variable, '=', visible)};
}

FakeDriver::~FakeDriver() {
  if (const std::string breaches = TakeBreaches(); !breaches.empty()) {
    std::fprintf(stderr, "the driver's contract was breached:\n%s", breaches.c_str());
    std::abort();
  }
}

void FakeDriver::AddVariable(std::string_view name, std::string_view value) {
  environment_.push_back(Cat(name, '=', value));
}

void FakeDriver::Enter() const {
  for (const std::string& entry : environment_) {
    const size_t equals = entry.find('=');
    setenv(entry.substr(0, equals).c_str(), &entry[equals + 1], 1);
  }
  // The loader read LD_LIBRARY_PATH long ago, but it matches a loaded library by its soname.
  if (dlopen(library_.c_str(), RTLD_NOW) == nullptr) throw std::runtime_error(dlerror());
}

uint64_t FakeDriver::used_bytes(int device) const { return fake::UsedBytes(*board_, device); }

std::string FakeDriver::TakeBreaches() {
  const std::string all = board_->breaches();
  return all.substr(std::exchange(breaches_taken_, all.size()));
}

std::vector<std::string> JointEnvironment(const std::vector<const FakeDriver*>& drivers) {
  std::vector<std::string> joint;
  std::string search_path;
  for (const FakeDriver* driver : drivers) {
    for (const std::string& entry : driver->environment()) {
      if (!entry.starts_with(kSearchPath)) joint.push_back(entry);
    }
    search_path += Cat(search_path.empty() ? "" : ":", FolderOf(driver->library()));
  }
  joint.push_back(SearchFirst(search_path));
  return joint;
}

}  // namespace acceld::testing
