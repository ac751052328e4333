#pragma once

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

}  // namespace padlens
