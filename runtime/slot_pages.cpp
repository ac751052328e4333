#include "slot_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "real_functions.h"
#include "runtime.h"

namespace padlens::runtime {
namespace {

using Range = protocol::PageRequest::Range;

// An entry of size zero is free. The loader's lock keeps two threads from adding at once.
std::array<Range, protocol::kMostSlotPages> slot_ranges;
std::atomic<size_t> slot_range_count;

std::span<Range> mapped_ranges() { return std::span(slot_ranges).first(slot_range_count); }

void unmap(const SystemCalls& system_call, Range& range) {
  if (const uint64_t size = std::atomic_ref(range.size).exchange(0); size != 0)
    system_call(SYS_munmap, range.address, size);
}

void map_slot_pages(const SystemCalls& system_call, protocol::PageRequest& pages) {
  size_t free = 0;
  for (Range& range : std::span(pages.ranges).first(pages.count)) {
    while (free < slot_range_count && slot_ranges[free].size != 0) ++free;
    const bool is_mapped =
        free < slot_ranges.size() && system_call(SYS_mmap, range.address, range.size, pages.rights,
                                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                                                 -1, 0) == static_cast<long>(range.address);
    if (!is_mapped) {
      range.size = 0;
      continue;
    }
    slot_ranges[free] = range;
    slot_range_count = std::max<size_t>(slot_range_count, free + 1);
  }
}

}  // namespace

const protocol::PageRequest* ask_and_serve(const SystemCalls& system_call,
                                           const Connection& connection) {
  using Kind = protocol::PageRequest::Kind;
  protocol::PageRequest& request = connection.messages()->page_request;
  for (bool has_reply = connection.exchange(connection.messages()->question, request); has_reply;
       has_reply = connection.exchange(request, request)) {
    if (request.kind == Kind::kLast) return &request;
    if (request.kind == Kind::kMap) {
      map_slot_pages(system_call, request);
      continue;
    }
    for (Range& range : std::span(request.ranges).first(request.count)) {
      if (system_call(SYS_mprotect, range.address, range.size, request.rights) != 0) range.size = 0;
    }
  }
  return nullptr;
}

uintptr_t slot_range_holding(uintptr_t address) {
  for (const Range& range : mapped_ranges()) {
    if (address - range.address < range.size) return range.address;
  }
  return 0;
}

uint64_t slot_page_count() {
  uint64_t bytes = 0;
  for (const Range& range : mapped_ranges()) bytes += range.size;
  return bytes / protocol::kPageSize;
}

void unmap_slots_of_unloaded_modules() {
  const SystemCalls system_call;
  if (!system_call) return;
  uint64_t loaded = 0;
  for (Range& range : mapped_ranges()) {
    if (range.size == 0 || range.module == loaded) continue;
    if (is_in_a_module(range.module)) {
      loaded = range.module;
    } else {
      unmap(system_call, range);
    }
  }
}

void give_way(uintptr_t address, size_t size) {
  const auto is_in_the_way = [&](const Range& range) {
    return range.size != 0 && range.address < address + size &&
           address < range.address + range.size;
  };
  uint64_t first = UINT64_MAX;
  uint64_t end = 0;
  for (const Range& range : mapped_ranges()) {
    if (!is_in_the_way(range)) continue;
    first = std::min(first, range.address);
    end = std::max(end, range.address + range.size);
  }
  if (end == 0) return;
  const SystemCalls system_call;
  if (!system_call) return;
  const Connection connection(system_call);
  Connection::Messages* messages = connection.messages();
  if (messages == nullptr) return;
  messages->question.kind = protocol::Question::Kind::kPagesWanted;
  messages->question.wanted = {.address = first, .size = end - first};
  const protocol::PageRequest* last = ask_and_serve(system_call, connection);
  if (last == nullptr || !last->are_unused) return;
  for (Range& range : mapped_ranges()) {
    if (is_in_the_way(range)) unmap(system_call, range);
  }
}

}  // namespace padlens::runtime
