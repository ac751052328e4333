#include <gelf.h>

#include "model/bits.h"
#include "target/core_file.h"

namespace padlens {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

ElfHandle open_core(const FileDescriptor& core) {
  elf_version(EV_CURRENT);
  return {elf_begin(core.get(), ELF_C_READ, nullptr), &elf_end};
}

// NT_FILE holds a count and a page size, then three words for each mapping, then their paths.
std::vector<std::pair<AddressRange, std::string>> parse_file_note(ByteView note,
                                                                  const GElf_Ehdr& header) {
  const size_t word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
  const ByteOrder order =
      header.e_ident[EI_DATA] == ELFDATA2MSB ? ByteOrder::kBig : ByteOrder::kLittle;
  const auto word = [&](size_t index) {
    return static_cast<uint64_t>(read_unsigned(note.subspan(index * word_size, word_size), order));
  };
  const size_t words = note.size() / word_size;
  if (words < 2 || word(0) > (words - 2) / 3) return {};
  std::vector<std::pair<AddressRange, std::string>> mappings;
  std::string_view paths = as_chars(note).substr((2 + (3 * word(0))) * word_size);
  for (size_t i = 0; i < word(0); ++i) {
    const std::string_view path = paths.substr(0, paths.find('\0'));
    mappings.emplace_back(AddressRange{word(2 + (3 * i)), word(3 + (3 * i))}, path);
    paths.remove_prefix(std::min(paths.size(), path.size() + 1));
  }
  return mappings;
}

}  // namespace

std::vector<std::pair<AddressRange, std::string>> read_core_mappings(const FileDescriptor& core) {
  const ElfHandle elf = open_core(core);
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return {};
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_NOTE) continue;
    Elf_Data* notes = elf_getdata_rawchunk(elf.get(), static_cast<int64_t>(segment.p_offset),
                                           segment.p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name_at = 0;
    size_t content_at = 0;
    for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &content_at)) != 0;) {
      if (note.n_type != NT_FILE) continue;
      const auto* content = static_cast<const uint8_t*>(notes->d_buf) + content_at;
      return parse_file_note({content, note.n_descsz}, header);
    }
  }
  return {};
}

std::vector<CoreSegment> read_core_segments(const FileDescriptor& core) {
  const ElfHandle elf = open_core(core);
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
