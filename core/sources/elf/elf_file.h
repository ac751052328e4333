// Opens an ELF file or archive with libdwfl, which finds separate debug files, inflates sections
// and relocates object files.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>
#include <vector>

#include "sources/debug_info.h"
#include "sources/elf/companions.h"
#include "sources/elf/debug_file_search.h"
#include "sources/elf/inflate.h"
#include "sources/elf/initial_image.h"
#include "sources/elf/vtables.h"
#include "support/text.h"

namespace padlens {

// The content of a section, by its name without ".debug_", ".zdebug_" or ".dwo".
ByteView debug_section(Dwarf* dwarf, std::string_view name);

class ElfFile final : public ObjectFile {
 public:
  ElfFile(std::string path, const DebugInfoOptions& options);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  const Target& target() const override { return *target_; }
  const LoadLayout& layout() const override { return layout_; }
  std::string build_id() const override;
  bool could_start_with(ByteView page) const override;
  const std::vector<FileVersion>& files_read() const override { return files_read_; }
  std::vector<std::string> needed_libraries() const override;
  const std::vector<Symbol>& symbols() override;
  std::optional<uint64_t> thread_offset_of(std::string_view symbol) const override;
  ByteView constant_bytes_at(uint64_t address) const override;
  std::vector<Region> loaded_sections() override { return initial_image().regions(); }
  size_t read_initial(uint64_t address, std::span<uint8_t> out) override {
    return initial_image().read(address, out);
  }
  size_t read_initial_thread_data(uint64_t offset, std::span<uint8_t> out) override {
    return initial_image().read_thread_data(layout_.thread_segment.address + offset, out);
  }

  const std::string& path() const { return path_; }
  // One, or one for each member of an archive.
  const std::vector<Dwfl_Module*>& modules() const { return modules_; }
  void note_file_read(const std::string& path) { files_read_.emplace_back(path); }
  Vtables& vtables();
  Companions& companions() { return companions_; }
  // Empty if there is no such section.
  ByteView section_named(std::string_view name) const;
  // Null if the module has no debug info.
  Dwarf* dwarf_of(Dwfl_Module* module, Progress& progress);
  std::string why_no_dwarf() const;

 private:
  void read_layout(const GElf_Ehdr& header);
  const InitialImage& initial_image();

  std::string path_;
  std::vector<FileVersion> files_read_;
  DebugFileSearch search_;
  // libdwfl keeps pointers to these three.
  std::string debug_folders_;
  char* debug_folders_text_;
  Dwfl_Callbacks callbacks_;
  std::vector<InflatedSection> inflated_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Companions companions_;
  std::vector<Dwfl_Module*> modules_;
  Elf* elf_ = nullptr;
  const Target* target_ = nullptr;
  LoadLayout layout_;
  std::optional<std::vector<Symbol>> symbols_;
  std::optional<Vtables> vtables_;
  std::optional<InitialImage> initial_image_;
  // By symbol, also demangled. One that several variables have has no offset.
  mutable std::optional<std::map<std::string, std::optional<uint64_t>, std::less<>>>
      thread_offsets_;
};

}  // namespace padlens
