#include <gelf.h>

#include "program/core_file.h"

namespace padlens {

std::vector<CoreSegment> read_core_segments(const FileDescriptor& core) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(core.get(), ELF_C_READ, nullptr),
                                                     &elf_end);
  GElf_Ehdr header;
  size_t count = 0;
  if (gelf_getehdr(elf.get(), &header) == nullptr || header.e_type != ET_CORE ||
      elf_getphdrnum(elf.get(), &count) != 0) {
    return {};
  }
  std::vector<CoreSegment> segments;
  GElf_Phdr segment;
  for (int i = 0; static_cast<size_t>(i) < count && gelf_getphdr(elf.get(), i, &segment) != nullptr;
       ++i) {
    if (segment.p_type != PT_LOAD || segment.p_vaddr + segment.p_memsz <= segment.p_vaddr) continue;
    segments.push_back({{segment.p_vaddr, segment.p_vaddr + segment.p_memsz},
                        segment.p_offset,
                        std::min(segment.p_filesz, segment.p_memsz),
                        (segment.p_flags & PF_W) != 0,
                        (segment.p_flags & PF_X) != 0});
  }
  return segments;
}

}  // namespace padlens
