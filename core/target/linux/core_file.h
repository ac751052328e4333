// An ELF core dump, as the kernel, gcore and qemu write them.
//
// Its segments hold memory. One more holds notes: the registers of each thread, the auxiliary
// vector, the fatal signal and the list of mapped files. Any of it may be cut off or damaged.
#pragma once

#include "target/process_source.h"

namespace padlens {

struct CoreSegment {
  AddressRange range;
  uint64_t file_offset = 0;
  uint64_t file_size = 0;  // Less than the range where the dump left memory out.
  bool is_writable = false;
  bool is_executable = false;
};

struct CoreHeaders {
  uint16_t machine = 0;
  unsigned word_size = 8;
  ByteOrder order = ByteOrder::kLittle;
  std::vector<CoreSegment> memory;  // Sorted by address.
  std::vector<CoreSegment> notes;
  uint64_t whole_size = 0;  // Of the file, if it were not truncated.
};

// From the first bytes of a file, or all of them. Nothing unless it is an ELF core dump.
std::optional<CoreHeaders> read_core_headers(ByteView start);

}  // namespace padlens
