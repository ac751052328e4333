// Opens an ELF file or archive with libdwfl, which finds separate debug files, inflates sections
// and relocates object files.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>
#include <vector>

#include "sources/debug_info.h"
#include "sources/elf/debug_file_search.h"
#include "sources/elf/inflate.h"
#include "sources/elf/vtables.h"
#include "support/text.h"

namespace padlens {

// The content of a section, by its name without ".debug_", ".zdebug_" or ".dwo".
ByteView debug_section(Dwarf* dwarf, std::string_view name);
// Whether type units still stand in a section each, as before linking. libdw reads none of those.
bool has_unmerged_type_units(Dwarf* dwarf);

// Whether it is an object file for a machine whose relocations libdwfl cannot apply.
bool is_unrelocated(Dwarf* dwarf);

class ElfFile {
 public:
  ElfFile(std::string path, const DebugInfoOptions& options);

  const std::string& path() const { return path_; }
  const Target& target() const { return *target_; }
  // One, or one for each member of an archive.
  const std::vector<Dwfl_Module*>& modules() const { return modules_; }
  std::string build_id() const;
  bool could_start_with(ByteView page) const;
  const std::vector<FileVersion>& files_read() const { return files_read_; }
  void note_file_read(const std::string& path) { files_read_.emplace_back(path); }
  std::optional<uint64_t> text_address() const;
  AddressRange extent() const;
  std::vector<std::string> needed_libraries() const;
  std::string why_no_dwarf() const;
  uint64_t thread_storage_size() const;
  const std::vector<Symbol>& symbols();
  ByteView constant_bytes_at(uint64_t address) const;
  Vtables& vtables();
  // Null if the module has no debug info.
  Dwarf* dwarf_of(Dwfl_Module* module, Progress& progress);

 private:
  std::string path_;
  std::vector<FileVersion> files_read_;
  DebugFileSearch search_;
  std::vector<InflatedSection> inflated_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  std::vector<Dwfl_Module*> modules_;
  Elf* elf_ = nullptr;
  const Target* target_ = nullptr;
  std::optional<std::vector<Symbol>> symbols_;
  std::optional<Vtables> vtables_;
};

}  // namespace padlens
