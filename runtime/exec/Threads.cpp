#include "runtime/exec/Threads.h"

#include "runtime/support/Error.h"

#include <ATen/Parallel.h>

#include <pmmintrin.h>

namespace loop::runtime {
namespace {

class FlushDenormals {
public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

private:
  unsigned saved_ = _mm_getcsr();
};

} // namespace

int threadCount() { return at::get_num_threads(); }

void setThreadCount(int count) {
  if (count < 1)
    fail("the number of threads must be positive, not {}", count);
  at::set_num_threads(count);
}

void parallelFor(int64_t count, int64_t grain,
                 const std::function<void(int64_t begin, int64_t end)> &body) {
  at::parallel_for(0, count, grain, [&](int64_t begin, int64_t end) {
    FlushDenormals flush;
    body(begin, end);
  });
}

} // namespace loop::runtime
