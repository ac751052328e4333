#pragma once

#include <vector>

#include "sources/debug_info.h"
#include "support/files.h"

namespace padlens {

struct CoreSegment {
  AddressRange range;
  uint64_t file_offset = 0;
  uint64_t file_size = 0;  // Less than the range where the dump left memory out.
  bool is_writable = false;
  bool is_executable = false;
};

// Empty unless `core` is an ELF core dump.
std::vector<CoreSegment> read_core_segments(const FileDescriptor& core);
// The ranges that were mapped from files, each with its path.
std::vector<std::pair<AddressRange, std::string>> read_core_mappings(const FileDescriptor& core);

}  // namespace padlens
