// The pages that hold the slots of hooks. They lie at addresses that the program may one day want,
// so they give way: the hooks that use them are taken out first, and then the pages.
#pragma once

#include "connection.h"

namespace padlens::runtime {

// Sends the connection's question, and does what the watcher asks. Returns its last reply, or null
// if the exchange broke off.
const protocol::PageRequest* ask_and_serve(const SystemCalls& system_call,
                                           const Connection& connection);
// The start of the range of these pages that holds the address, or zero.
uintptr_t slot_range_holding(uintptr_t address);
uint64_t slot_page_count();
void unmap_slots_of_unloaded_modules();
// The program is about to map memory at these addresses.
void give_way(uintptr_t address, size_t size);

}  // namespace padlens::runtime
