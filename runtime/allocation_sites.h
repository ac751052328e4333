// Which site a block comes from. That is the call of the allocator, and the calls through its
// wrappers. The watcher is asked once about each. It tells whether the caller is a wrapper, and if
// so where its call frame information puts the next return address.
#pragma once

#include "call_paths.h"

namespace padlens::runtime {

struct Site {
  uint32_t phase;
  uint16_t number;
};

Site site_of(Caller caller, bool is_small);
// Another library may take an unloaded one's addresses, with other frames.
void forget_unloaded_sites();

}  // namespace padlens::runtime
