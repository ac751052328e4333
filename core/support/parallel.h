#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string_view>

#include "support/progress.h"

namespace padlens {

// One for each processor, or PADLENS_THREADS.
unsigned worker_count();

// Calls job(worker, item) for every item; each worker meets its items in rising order.
// The threads are gone on return: a pool left in GDB would take signals that GDB waits for.
void parallel_for(size_t items, unsigned workers, std::string_view what, Progress& progress,
                  const std::function<void(unsigned, size_t)>& job);

// The same for many small items, which are handed out in batches.
template <typename Job>
void parallel_for_each(size_t items, std::string_view what, Progress& progress, const Job& job) {
  constexpr size_t kBatch = 256;
  const size_t batches = (items + kBatch - 1) / kBatch;
  parallel_for(batches, batches > 1 ? worker_count() : 1, what, progress,
               [&](unsigned /*worker*/, size_t batch) {
                 const size_t end = std::min(items, (batch + 1) * kBatch);
                 for (size_t item = batch * kBatch; item < end; ++item) job(item);
               });
}

}  // namespace padlens
