// Runs every check on the first GPU, and prints a line for each: its id, "passed", "FAILED" or
// "skipped", its claim and what was found, with tabs between. The first line names the GPU.
#include <algorithm>
#include <cstdio>

#include "tests/gpu/checks/check.h"

namespace acceld::gpu {
namespace {

struct Outcome {
  bool passed;
  std::string finding;
};

// Whatever the driver does, even hang or crash, it does to a child.
Outcome RunApart(const std::function<std::string()>& body) {
  const Deadline deadline = DeadlineAfter(testing::kPatience);
  const testing::Process child([&](const testing::Line& line) {
    try {
      line.Say("+" + Printable(body()));
    } catch (const std::exception& error) {
      line.Say("-" + Printable(error.what()));
    }
  });
  try {
    const std::string answer = child.Hear();
    return {answer.starts_with('+'), answer.substr(1)};
  } catch (const std::exception&) {
    return {false, Clock::now() >= deadline ? "it hung" : "it crashed"};
  }
}

void Print(const Check& check, const char* verdict, const std::string& finding) {
  std::printf("%s\t%s\t%s\t%s\n", check.id.c_str(), verdict, check.claim.c_str(), finding.c_str());
}

Outcome Run(const Check& check) {
  Outcome outcome = RunApart(check.run);
  Print(check, outcome.passed ? "passed" : "FAILED", outcome.finding);
  return outcome;
}

int Main() {
  const Outcome gpu = Run({"GPU", "there is a GPU", [] { return Direct().name(); }});
  if (!gpu.passed) return 1;

  std::vector<Check> checks = MemoryChecks();
  for (const Check& check : FaultChecks()) checks.push_back(check);
  for (const Check& check : KernelChecks()) checks.push_back(check);
  std::sort(checks.begin(), checks.end(),
            [](const Check& a, const Check& b) { return a.id < b.id; });
  int status = 0;
  for (const Check& check : checks) {
    if (check.needs_nvml && gpu.finding == kFakeName) {
      Print(check, "skipped", "the fake driver has no NVML");
    } else if (!Run(check).passed) {
      status = 1;
    }
  }
  return status;
}

}  // namespace
}  // namespace acceld::gpu

int main() { return acceld::gpu::Main(); }
