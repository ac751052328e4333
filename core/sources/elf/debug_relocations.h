// Applies the relocations of an object file's debug sections for the machines that libdwfl does not
// know. Debug info needs only the plainest kind: a symbol's value plus an addend, stored whole.
#pragma once

#include <elfutils/libdw.h>

namespace padlens {

// Returns false if the debug info is still unrelocated, and so must not be read. Call it once.
bool finish_relocating(Dwarf* dwarf);

}  // namespace padlens
