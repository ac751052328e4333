#include "target/module_check.h"

#include <fmt/format.h>

#include "target/module_search.h"

namespace padlens {
namespace {

bool is_newer_than_core(const std::string& path, const ProcessInfo& process) {
  std::error_code ignored;
  return !process.core_path.empty() &&
         std::filesystem::last_write_time(path, ignored) >
             std::filesystem::last_write_time(process.core_path, ignored);
}

void mark_as_other_build(Module& module, const ProcessInfo& process) {
  module.mismatch = fmt::format(
      "the {} is not of this build of {}: their {} differ, so its types would misread the memory.",
      process.state == ProcessInfo::State::kCore ? "core dump" : "process", module.image.path,
      module.file().build_id().empty() ? "headers" : "build ids");
}

void check_module(Program& program, size_t index, const LoadedFile& file, AddressSpace& space,
                  ModuleCheck& check) {
  const std::string& path = program.image(index).path;
  const std::vector<uint8_t> page = elf_page_at(space.memory().source(), file.range.begin);
  const bool was_replaced = file.was_replaced && file.path == program.image(index).name();
  const bool may_have_changed = was_replaced || is_newer_than_core(path, space.process());
  // Nearly always this settles it, and the module need not be opened.
  if (!may_have_changed && starts_with_page(path, page)) return;
  Module& module = program.module(index);
  if (!module.info) {
    if (index > 0) check.missing.push_back(path);
  } else if (!page.empty() && !module.file().could_start_with(page)) {
    mark_as_other_build(module, space.process());
  } else if (page.empty() || module.file().build_id().empty()) {
    if (was_replaced) {
      module.mismatch = fmt::format(
          "{} was replaced while the process ran, and no build id shows that it is the same. Its "
          "types could misread the memory.",
          path);
    } else if (may_have_changed) {
      check.doubts.push_back(fmt::format(
          "{} is newer than the core dump, and no build id shows that it is the same. If it was "
          "rebuilt, its types misread the memory.",
          path));
    }
  }
}

// For a library that only the loader's list tells of. Its first page may not be in the core.
void check_listed_module(Program& program, size_t index, AddressSpace& space, ModuleCheck& check) {
  const ModuleImage& image = program.image(index);
  const LoadedFile file{.path = image.name(), .range = {*image.bias, *image.dynamic_address}};
  Module& module = program.module(index);
  if (!module.info) {
    check.missing.push_back(image.path);
  } else if (&module.file().target() != &space.memory().target() ||
             module.file().layout().dynamic_section != *image.dynamic_address - *image.bias) {
    mark_as_other_build(module, space.process());
  } else {
    check_module(program, index, file, space, check);
  }
}

// A debugger cannot tell where the program lay in a core of another. So try every first page.
void check_main_against_all(Module& main, AddressSpace& space) {
  unsigned pages = 0;
  for (const Region& region : space.memory().regions()) {
    const std::vector<uint8_t> page = elf_page_at(space.memory().source(), region.range.begin);
    if (!page.empty() && main.file().could_start_with(page)) return;
    pages += page.empty() ? 0 : 1;
  }
  // With only the vDSO's, first pages were not dumped.
  if (pages > 1) mark_as_other_build(main, space.process());
}

}  // namespace

ModuleCheck check_modules(Program& program, AddressSpace& space) {
  ModuleCheck check;
  bool is_main_checked = false;
  for (const LoadedFile& file : loaded_files(space.memory().source())) {
    std::optional<size_t> found;
    // The vDSO may lie in a gap of the file's range, so the lowest module there is the file's.
    AddressRange range = file.range;
    for (size_t i = 0; i < program.module_count(); ++i) {
      const ModuleImage& image = program.image(i);
      const uint64_t anchor = image.anchor().value_or(0);
      if (range.contains(anchor) || (!found && image.path == file.path)) found = i;
      if (range.contains(anchor)) range.end = anchor + 1;
    }
    is_main_checked |= found == 0;
    if (found) {
      check_module(program, *found, file, space, check);
    } else if (!elf_page_at(space.memory().source(), file.range.begin).empty()) {
      check.missing.push_back(file.path);
    }
  }
  for (size_t i = 0; i < program.module_count(); ++i) {
    if (program.image(i).dynamic_address) check_listed_module(program, i, space, check);
  }
  if (!is_main_checked && !space.process().core_path.empty() && program.module_count() > 0 &&
      program.module(0).info)
    check_main_against_all(program.module(0), space);
  return check;
}

}  // namespace padlens
