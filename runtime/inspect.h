// Looks at a buffer on its way into a sink, and never changes it.
#pragma once

#include "call_paths.h"

namespace padlens::runtime {

// For a sink such as fwrite, which would itself crash on a buffer that cannot be read.
void inspect(const Call& call, const void* buffer, size_t size);
// For one such as write, to which a correct program may give any address.
void inspect_if_readable(const Call& call, const void* buffer, size_t size);
// For what such a sink's arguments point to, as with writev. A sandbox leaves this unknown.
bool may_read(const Call& call, const void* buffer, size_t size);
// The watcher itself searches the shared mappings in this range.
void have_mappings_examined(const Call& call, uint64_t address, size_t size);

}  // namespace padlens::runtime
