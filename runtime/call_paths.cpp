#include "call_paths.h"

#include <algorithm>

#include "real_functions.h"

namespace padlens::runtime {
namespace {

constexpr size_t kMostPaths = 8192;
// Past this many paths to one call of a sink, the last stands for all the rest.
constexpr size_t kLongestChain = 48;

constinit std::array<CallPath, kMostPaths> paths{};
std::atomic<size_t> paths_used;
// An open-addressed hash table, by the innermost return address.
std::array<std::atomic<CallPath*>, 2 * kMostPaths> path_index;

std::atomic<CallPath*>& index_entry(const Call& call, size_t step) {
  const size_t start = (call.caller.return_address + call.part) * 0x9e3779b97f4a7c15U >> 40;
  return path_index[(start + step) % path_index.size()];
}

}  // namespace

bool CallPath::matches(const Call& call) const {
  if (part_ != call.part || path_.steps[0].return_address != call.caller.return_address)
    return false;
  Caller caller = call.caller;
  for (uint32_t depth = 1; depth < path_.depth; ++depth) {
    caller = caller.next(path_.steps[depth - 1]);
    if (caller.return_address != path_.steps[depth].return_address) return false;
  }
  return true;
}

CallPath* CallPath::find(const Call& call) {
  CallPath* same_call = nullptr;
  for (size_t step = 0; step < kLongestChain; ++step) {
    CallPath* path = index_entry(call, step).load(std::memory_order_acquire);
    if (path == nullptr || path->matches(call)) return path;
    if (path->path_.steps[0].return_address == call.caller.return_address) same_call = path;
  }
  return same_call;
}

CallPath* CallPath::add(const Call& call, const protocol::Path& path) {
  const size_t number = paths_used++;
  if (number >= kMostPaths) return nullptr;
  CallPath& added = paths[number];
  added.part_ = call.part;
  added.path_ = path;
  added.path_.steps[0].return_address = call.caller.return_address;
  for (size_t step = 0; step < kLongestChain; ++step) {
    CallPath* other = nullptr;
    if (index_entry(call, step).compare_exchange_strong(other, &added)) return &added;
    if (other->matches(call)) return other;  // Another thread was first.
  }
  return nullptr;
}

void CallPath::forget_unloaded() {
  for (CallPath& path : std::span(paths).first(std::min<size_t>(paths_used, kMostPaths))) {
    if (path.path_.steps[0].return_address == 0) continue;
    for (protocol::PathStep& step : std::span(path.path_.steps).first(path.path_.depth)) {
      if (!is_in_a_module(step.return_address)) path.path_.steps[0].return_address = 0;
    }
  }
}

void CallPath::add_probe(const protocol::Probe& probe) {
  if (std::ranges::count(probes(), probe) > 0) return;
  unsigned index = probe_count_;
  // A thread that loses a race for the next place asks again later.
  if (index >= probes_.size() || !probes_claimed_.compare_exchange_strong(index, index + 1)) return;
  probes_[index] = probe;
  probe_count_ = index + 1;
  for (size_t at = probe.offset; at < kWindow; at += probe.stride != 0 ? probe.stride : kWindow)
    probe_starts_ |= uint64_t{1} << at;
}

}  // namespace padlens::runtime
