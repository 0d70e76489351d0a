// Loops spread over the threads of the current Execution.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace causalgp {

// Runs task(0) ... task(count - 1), started in that order, the first on this thread, and rethrows the first
// exception. Calls may nest: idle threads join the inner loops. Tasks write to separate places, and the
// caller reduces in a fixed order.
void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task);

// Runs task(start, size) over consecutive chunks of [0, total).
template <typename Task>
void parallel_chunks(std::ptrdiff_t total, std::ptrdiff_t chunk, const Task& task) {
  parallel_for((total + chunk - 1) / chunk,
               [&](std::ptrdiff_t i) { task(i * chunk, std::min(chunk, total - (i * chunk))); });
}

// Throws if the Execution has been stopped. Loops ask before each task; a long task asks as it goes.
void stop_if_asked();

// Adds one to the count that the Execution's poll receives.
void count_evaluation();

}  // namespace causalgp
