// LibTorch's thread pool, which is the only one in the process.
#pragma once

#include <cstdint>
#include <functional>

namespace loop::runtime {

int threadCount();
void setThreadCount(int count);

/// Splits [0, count) into at most one range a thread, each of about `grain` or more. Denormal
/// numbers, which are many times slower, count as zero inside `body`.
void parallelFor(int64_t count, int64_t grain,
                 const std::function<void(int64_t begin, int64_t end)> &body);

} // namespace loop::runtime
