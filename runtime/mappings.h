// Follows the program's own changes to its address space.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace padlens::runtime {

void note_start_of_heap(uintptr_t program_break);
// Whether the bytes lie below the program break, where all is readable until the program says not.
bool is_in_plain_heap(uintptr_t address, size_t size);
// For a system call that the program makes by number.
void before_mapping_call(long number, const std::array<long, 6>& arguments);

}  // namespace padlens::runtime
