#include "target/address_space.h"

#include <array>

#include "support/limits.h"
#include "target/heap/heap.h"
#include "target/host_memory.h"

namespace padlens {

std::string_view name_of(Place place) {
  constexpr std::array kNames = {"unmapped", "stack",        "heap", "global", "code",
                                 "mapped",   "thread-local", "null", "freed"};
  return kNames.at(std::to_underlying(place));
}

AddressSpace::AddressSpace(Host& host, Program& program, Progress& progress)
    : host_(host),
      program_(program),
      progress_(progress),
      process_(host.process()),
      memory_(memory_of(host, program)),
      thread_locals_(program, memory_) {}

AddressSpace::~AddressSpace() = default;

Place AddressSpace::place_of(const Region& region) {
  if (region.is_executable && !region.is_writable) return Place::kCode;
  if (region.name == "[stack]") return Place::kStack;
  if (region.name == "[heap]") return Place::kHeap;
  if (program_.module_at(region.range.end - kSmallestPage) != nullptr) return Place::kGlobal;
  // A core's regions have no names, and nor have the stacks of threads.
  if (!stacks_) stacks_ = host_.stacks(0);
  for (const ThreadStack& stack : *stacks_) {
    if (region.range.contains(stack.stack_pointer)) return Place::kStack;
  }
  return region.is_writable && region.name.empty() ? Place::kHeap : Place::kMapped;
}

bool AddressSpace::is_thread_local(uint64_t address) {
  if (!thread_blocks_) {
    thread_blocks_.emplace();
    std::optional<std::vector<ThreadStack>> threads;
    for (size_t i = 0; i < program_.module_count(); ++i) {
      if (i > 0 && is_system_path(program_.image(i).name())) continue;
      Module& module = program_.module(i);
      const uint64_t size = module.info ? module.file().layout().thread_segment.size : 0;
      if (size == 0) continue;
      if (!threads) threads = host_.stacks(1);
      for (const ThreadStack& thread : *threads) {
        if (const auto start = thread_locals_.block_of(module, thread).start)
          thread_blocks_->push_back({*start, *start + size});
      }
    }
  }
  return std::ranges::any_of(*thread_blocks_,
                             [&](AddressRange block) { return block.contains(address); });
}

Place AddressSpace::place_of(uint64_t address) {
  const Region* region = memory_.region_at(address);
  const Module* module = program_.module_at(address);
  if (module == nullptr) {
    if (region == nullptr) return Place::kUnmapped;
    return is_thread_local(address) ? Place::kThreadLocal : place_of(*region);
  }
  if (region != nullptr) return region->is_executable ? Place::kCode : Place::kGlobal;
  // A core may leave out a module's constant parts altogether.
  const Symbol* symbol = module->file().symbol_at(address - *module->bias);
  return symbol != nullptr && symbol->is_function ? Place::kCode : Place::kGlobal;
}

std::optional<NamedAddress> AddressSpace::symbol_at(uint64_t address) {
  if (address == 0) return std::nullopt;
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (!is_new) return entry->second;
  if (Module* module = program_.module_at(address)) {
    const uint64_t in_file = address - module->bias.value_or(0);
    if (const Symbol* symbol = module->file().symbol_at(in_file)) {
      entry->second = {demangled(symbol->name), in_file - symbol->address};
    }
  } else if (program_.module_count() > 0 && !program_.module(0).info) {
    entry->second = host_.native_symbol(address);
  }
  return entry->second;
}

const Heap& AddressSpace::whole_heap() {
  if (!heap_) heap_ = read_heap(*this, program_, progress_);
  return *heap_;
}

std::vector<Region> AddressSpace::dead_stacks() {
  // A function may use this much below the stack pointer.
  constexpr uint64_t kRedZone = 128;
  constexpr uint64_t kUsualDepth = 1 << 20;
  const Heap& heap = whole_heap();
  if (!stacks_) stacks_ = host_.stacks(0);
  std::vector<Region> dead;
  for (const ThreadStack& thread : *stacks_) {
    const uint64_t pointer = thread.stack_pointer;
    const Region* region = memory_.region_at(pointer - kRedZone);
    // A coroutine's stack may be a variable or a block of the heap, with others below it.
    if (region != nullptr && program_.module_at(pointer) == nullptr &&
        !heap.blocks.manages(pointer) &&
        (heap.is_readable || region->range.end - pointer < kUsualDepth))
      dead.push_back(
          {{region->range.begin, (pointer - kRedZone) & -uint64_t{memory_.word_size()}}});
  }
  // Of several stacks in one mapping, only the lowest has nothing below it.
  std::ranges::sort(dead, {}, [](const Region& part) { return part.range.end; });
  const auto [first, last] =
      std::ranges::unique(dead, {}, [](const Region& part) { return part.range.begin; });
  dead.erase(first, last);
  return dead;
}

// Only a walk of all its chunks can tell of any address whether it is free. In a core's own pages
// that is quick. A process's heap has to be copied, while the process stands still.
const Heap* AddressSpace::heap() {
  has_judged_pointers_ = true;
  if (heap_ || was_heap_skipped_) return heap_.get();
  uint64_t lent = 0;
  uint64_t to_copy = 0;
  for (const Region& region : memory_.regions()) {
    if (!region.is_writable || place_of(region) != Place::kHeap) continue;
    const uint64_t size = memory_.source().mapped(region.range.begin).size();
    lent += size;
    if (size == 0 && process_.state != ProcessInfo::State::kCore) to_copy += region.range.size();
  }
  was_heap_skipped_ = lent > limits::kCheckedCoreHeap || to_copy > limits::kCheckedProcessHeap;
  return was_heap_skipped_ ? nullptr : &whole_heap();
}

std::vector<std::string> AddressSpace::heap_doubts() const {
  std::vector<std::string> doubts =
      heap_ && has_judged_pointers_ ? heap_->problems : std::vector<std::string>();
  if (was_heap_skipped_) doubts.emplace_back("the heap is too large to read for one object");
  for (std::string& doubt : doubts) doubt += ". Freed memory there is not told from memory in use.";
  return doubts;
}

std::optional<AddressRange> AddressSpace::block_at(uint64_t address) {
  const Heap* known =
      process_.is_readable() && place_of(address) == Place::kHeap ? heap() : nullptr;
  if (known == nullptr) return std::nullopt;
  return known->blocks.block_at(address).transform(
      [](const HeapBlock& block) { return block.range; });
}

std::optional<Place> AddressSpace::verdict_on(uint64_t pointer) {
  if (pointer == 0) return Place::kNull;
  // A pointer may stand just past the end of its object.
  const uint64_t address = place_of(pointer) == Place::kUnmapped ? pointer - 1 : pointer;
  const Place place = place_of(address);
  if (!process_.is_readable())
    return place != Place::kUnmapped ? std::optional(place) : std::nullopt;
  if (place == Place::kHeap) {
    const Heap* known = heap();
    return known != nullptr && known->is_free(address) && !known->blocks.block_at(address - 1)
               ? Place::kFreed
               : place;
  }
  if (place != Place::kUnmapped) return place;
  if (memory_.regions().empty())
    return memory_.read_up_to(address, 1).empty() && memory_.read_up_to(pointer, 1).empty()
               ? std::optional(place)
               : std::nullopt;
  // gcore leaves out the segments of files that were mapped for reading.
  if (!file_mappings_) file_mappings_ = memory_.source().file_mappings();
  return find_by_address(*file_mappings_, pointer) != nullptr ||
                 find_by_address(*file_mappings_, address) != nullptr
             ? Place::kMapped
             : place;
}

}  // namespace padlens
