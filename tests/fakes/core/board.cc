#include "tests/fakes/core/board.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "proto/posix/fd.h"

namespace acceld::fake {
namespace {

// As a real driver's bug would, but with no core file and no sanitizer's report.
void Crash() {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGSEGV, SIG_DFL);
  sigset_t segv;
  sigemptyset(&segv);
  sigaddset(&segv, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &segv, nullptr);
  std::raise(SIGSEGV);
}

}  // namespace

int Board::Visit(std::string_view point) {
  Point& at = At(point);
  ++at.count;
  const uint32_t releases = at.releases;
  const Fault::Action action = at.action;
  if (action == Fault::kNone || at.times.fetch_sub(1) <= 0) return 0;
  if (action == Fault::kError) return at.error;
  if (action == Fault::kCrash) Crash();
  ++at.hanging;
  while (at.releases == releases) {
    syscall(SYS_futex, &at.releases, FUTEX_WAIT, releases, nullptr);
  }
  return 0;
}

void Board::Inject(std::string_view point, Fault fault) {
  Point& at = At(point);
  at.action = Fault::kNone;
  at.error = fault.error;
  at.times = fault.times;
  at.action = fault.action;
  if (fault.action == Fault::kHang) return;
  // Last, so that a thread that goes on meets the new fault on its next visit.
  at.hanging = 0;
  ++at.releases;
  syscall(SYS_futex, &at.releases, FUTEX_WAKE, INT32_MAX);
}

void Board::Breach(std::string_view text) {
  const std::string line = Cat(text, '\n');
  std::fprintf(stderr, "fake driver: contract breach: %s", line.c_str());
  const size_t at = breach_bytes_.fetch_add(line.size());
  if (at < breach_text_.size()) line.copy(&breach_text_[at], breach_text_.size() - at);
}

std::string Board::breaches() const {
  return {breach_text_.data(), std::min(breach_bytes_.load(), breach_text_.size())};
}

std::chrono::steady_clock::time_point Board::Book(int device, Route route, uint64_t bytes) {
  using Clock = std::chrono::steady_clock;
  const auto link = static_cast<size_t>(route);
  if (link >= kLinks || machine_.bandwidths.at(link) == 0) return {};
  const auto needed = std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(
      static_cast<double>(bytes) / static_cast<double>(machine_.bandwidths.at(link))));
  const int64_t now = Clock::now().time_since_epoch().count();
  std::atomic<int64_t>& free_at = links_free_at_.at(device).at(link);
  int64_t before = free_at;
  while (!free_at.compare_exchange_weak(before, std::max(before, now) + needed.count())) {
  }
  return Clock::time_point(Clock::duration(std::max(before, now)) + needed);
}

Board::Point& Board::At(std::string_view point) {
  const size_t key = std::hash<std::string_view>()(point) | 1;
  for (size_t slot = key / 2;; ++slot) {
    Point& candidate = points_[slot % points_.size()];
    size_t found = candidate.key;
    if (found == 0 && candidate.key.compare_exchange_strong(found, key)) return candidate;
    if (found == key) return candidate;
  }
}

Board& BoardNamedBy(const char* variable) {
  const char* path = std::getenv(variable);
  if (path == nullptr) return *new Board(Machine{}, std::hash<std::string_view>()(variable));
  const posix::Fd file(open(path, O_RDWR | O_CLOEXEC));
  void* board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (board == MAP_FAILED) {
    std::fprintf(stderr, "fake driver: cannot map %s=%s\n", variable, path);
    std::abort();
  }
  return *static_cast<Board*>(board);
}

}  // namespace acceld::fake
