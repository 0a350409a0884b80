#include "clientlib/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "clientlib/cli/report.h"
#include "proto/base/sizes.h"

namespace acceld::cli {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenDraws{100};
constexpr char kEraseRestOfLine[] = "\x1b[K";
constexpr int kWidestBar = 40;
// What the figures beside the bar take at most.
constexpr int kFiguresWidth = 48;

int TerminalWidth() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::optional<uint64_t> total_bytes, bool wanted)
    : total_(total_bytes), shown_(wanted && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) std::cerr << Cat('\r', kEraseRestOfLine);
}

void Progress::Advance(uint64_t bytes) {
  if (!shown_) return;
  const std::lock_guard lock(mutex_);
  done_ += bytes;
  if (Clock::now() < next_draw_ && done_ != total_) return;
  next_draw_ = DeadlineAfter(kTimeBetweenDraws);
  Draw();
}

void Progress::Draw() const {
  const int columns = TerminalWidth();
  std::string line = FormatSize(done_);
  if (total_ > 0U) {
    const uint64_t width = std::clamp(columns - kFiguresWidth, 0, kWidestBar);
    const uint64_t filled = width * done_ / *total_;
    line = Cat('[', std::string(filled, '#'), std::string(width - filled, '.'), "] ",
               100 * done_ / *total_, "%  ", line, " of ", FormatSize(*total_));
  }
  line += "  " + FormatRate(done_, Clock::now() - start_);
  // A line that wraps could not be drawn over.
  std::cerr << Cat('\r', line.substr(0, columns - 1), kEraseRestOfLine);
}

}  // namespace acceld::cli
