// Adds the blocks of the heap up by type and holder.
#pragma once

#include "verbs/census/batches.h"
#include "verbs/census/report.h"

namespace padlens {

enum class Addresses : uint8_t { kLeaveOut, kList };

HeapSummary summarise_heap(const Population& population, const std::vector<Batch>& batches,
                           Addresses addresses);

}  // namespace padlens
