#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

namespace padlens {

unsigned worker_count() {
  constexpr unsigned long kMost = 32;
  const char* wanted = std::getenv("PADLENS_THREADS");
  const unsigned long count =
      wanted != nullptr ? std::strtoul(wanted, nullptr, 10) : std::thread::hardware_concurrency();
  return std::clamp(count, 1UL, kMost);
}

void parallel_for(size_t items, unsigned workers, std::string_view what, Progress& progress,
                  const std::function<void(unsigned, size_t)>& job) {
  std::atomic<size_t> next = 0;
  const auto drain = [&](unsigned worker) {
    try {
      for (size_t item = next++; item < items; item = next++) {
        if (worker == 0) progress.step(what, item, items);
        job(worker, item);
      }
    } catch (...) {
      next = items;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  for (unsigned worker = 1; worker < workers && worker < items; ++worker) {
    helpers.push_back(std::async(std::launch::async, drain, worker));
  }
  drain(0);
  for (auto& helper : helpers) helper.get();
}

}  // namespace padlens
