// The pages that hold the slots of hooks. They lie at addresses that the program may one day want,
// so they give way: the hooks that use them are taken out first, and then the pages.
#pragma once

#include "connection.h"

namespace padlens::runtime {

// Sets the size of each range that could not be mapped to zero.
void map_slot_pages(const SystemCalls& system_call, protocol::SlotPages& pages);
uint64_t slot_page_count();
void unmap_slots_of_unloaded_modules();
// The program is about to map memory at these addresses.
void give_way(uintptr_t address, size_t size);

}  // namespace padlens::runtime
