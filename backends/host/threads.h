// Extra threads for work that is faster with them and still correct without.
#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace acceld::backend::host {

// How many threads, the caller among them, are worth setting on memory-bound work.
uint32_t UsefulThreads();

// A thread that is not joinable if the system has none to give.
std::jthread TryThread(const std::function<void()>& body);

// Runs `body` on the calling thread and on up to `threads - 1` new ones, and waits for them.
void RunOnThreads(uint32_t threads, const std::function<void()>& body);

}  // namespace acceld::backend::host
