#include "target/heap/allocator.h"

#include "target/heap/glibc_heap.h"

namespace padlens {

std::unique_ptr<Allocator> read_allocator(AddressSpace& space, Program& program,
                                          Progress& progress) {
  WritableRanges ranges;
  for (const Region& region : space.memory().regions()) {
    if (!region.is_writable || !space.memory().read_word(region.range.begin)) continue;
    const Place place = space.place_of(region);
    if (place == Place::kGlobal) ranges.globals.push_back(region.range);
    if (place != Place::kHeap) continue;
    AddressRange range = region.range;
    // The main heap may share a mapping with the program's .bss.
    if (const Module* module = program.module_at(range.begin))
      range.begin = round_up(module->file().layout().extent.end + *module->bias, kSmallestPage);
    ranges.heaps.push_back(range);
  }
  return std::make_unique<GlibcHeap>(space.memory(), ranges, progress);
}

}  // namespace padlens
