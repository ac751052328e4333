#include "sources/elf/inflate.h"

#include <libdeflate.h>
#include <zstd.h>

#include "sources/elf/sections.h"
#include "support/huge_pages.h"
#include "support/parallel.h"

namespace padlens {
namespace {

struct Compressed {
  Section section;
  ByteView stream;
  uint64_t size = 0;
  bool is_zstd = false;
  InflatedSection bytes;
};

// libdwfl names a separate debug file only as the one that it took the symbols from.
Elf* file_with_dwarf(Dwfl_Module* module) {
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  GElf_Sym symbol;
  GElf_Addr address = 0;
  if (!has_own_dwarf(elf) && dwfl_module_getsymtab(module) > 1)
    dwfl_module_getsym_info(module, 1, &symbol, &address, nullptr, &elf, nullptr);
  return elf;
}

std::vector<Compressed> compressed_sections(Elf* elf) {
  // Deflate cannot shrink anything by more, nor zstd by more than 32 times this.
  constexpr uint64_t kBestRatio = 1032;
  std::vector<Compressed> found;
  constexpr uint32_t kZstd = 2;
  const size_t header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
  for (const Section& section : sections_of(elf)) {
    GElf_Chdr header;
    if (!section.name.starts_with(".debug_") || gelf_getchdr(section.handle, &header) == nullptr)
      continue;
    const ByteView stream = content_of(section.handle, header_size);
    // libdwfl inflates an object file's sections itself, but in Debian 12 it knows no zstd.
    const bool is_zstd = header.ch_type == kZstd;
    const bool is_ours = is_zstd || (header.ch_type == ELFCOMPRESS_ZLIB && !is_object_file(elf));
    if (is_ours && header.ch_size / kBestRatio <= stream.size() * (is_zstd ? 32 : 1))
      found.push_back({section, stream, header.ch_size, is_zstd});
  }
  std::ranges::sort(found, std::greater(), &Compressed::size);
  return found;
}

void inflate(Compressed& job) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  auto bytes = std::make_unique_for_overwrite<uint8_t[]>(job.size);
  prefer_huge_pages(bytes.get(), job.size);
  if (job.is_zstd
          ? ZSTD_decompress(bytes.get(), job.size, job.stream.data(), job.stream.size()) == job.size
          : inflater &&
                libdeflate_zlib_decompress(inflater.get(), job.stream.data(), job.stream.size(),
                                           bytes.get(), job.size, nullptr) == LIBDEFLATE_SUCCESS)
    job.bytes = std::move(bytes);
}

}  // namespace

std::vector<InflatedSection> inflate_debug_sections(Dwfl_Module* module, Progress& progress) {
  std::vector<Compressed> jobs = compressed_sections(file_with_dwarf(module));
  if (jobs.empty()) return {};
  parallel_for(jobs.size(), worker_count(), "Inflating debug info", progress,
               [&](unsigned /*worker*/, size_t index) { inflate(jobs[index]); });
  std::vector<InflatedSection> inflated;
  for (Compressed& job : jobs) {
    if (job.bytes && replace_content(job.section, {job.bytes.get(), job.size}))
      inflated.push_back(std::move(job.bytes));
  }
  return inflated;
}

}  // namespace padlens
