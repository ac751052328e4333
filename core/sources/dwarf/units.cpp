#include "sources/dwarf/units.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/version.h>

#include <filesystem>

#include "sources/dwarf/attributes.h"
#include "sources/dwarf/cursor.h"
#include "sources/elf/debug_relocations.h"

namespace padlens {
namespace {

// Cut after the last NUL, so that every offset inside gives a string that ends.
ByteView strings_in(Dwarf* dwarf, std::string_view name) {
  if (dwarf == nullptr) return {};
  const ByteView bytes = debug_section(dwarf, name);
  return bytes.first(as_chars(bytes).rfind('\0') + 1);
}

void read_header(Cursor& cursor, Unit& unit) {
  unit.version = cursor.fixed(2);
  if (unit.version < 2 || unit.version > 5) fail("it claims DWARF version {}", unit.version);
  unsigned type = unit.in_types_section ? DW_UT_type : DW_UT_compile;
  if (unit.version == 5) {
    type = cursor.byte();
    unit.address_size = cursor.byte();
  }
  unit.abbrev_offset = cursor.fixed(unit.offset_size);
  if (unit.version < 5) unit.address_size = cursor.byte();
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) cursor.skip(8);
  if (type == DW_UT_type || type == DW_UT_split_type) cursor.skip(8 + unit.offset_size);
  unit.first_die = cursor.position();
}

// A package has the tables of many units in each section.
void find_parts_in_package([[maybe_unused]] Unit& unit) {
#if _ELFUTILS_PREREQ(0, 191)
  Dwarf_Die die;
  const auto lookup = unit.in_types_section ? dwarf_offdie_types : dwarf_offdie;
  if (lookup(unit.sections->dwarf, unit.first_die - unit.section_start, &die) == nullptr) return;
  Dwarf_Off abbreviations = 0;
  dwarf_cu_dwp_section_info(die.cu, DW_SECT_ABBREV, &abbreviations, nullptr);
  dwarf_cu_dwp_section_info(die.cu, DW_SECT_STR_OFFSETS, &unit.string_offsets_start, nullptr);
  unit.abbrev_offset += abbreviations;
#endif
}

// Whether the file has the unit that a skeleton stands for.
bool has_split_unit(Dwarf* dwarf, Dwarf_CU* skeleton) {
  uint64_t wanted = 0;
  uint64_t id = 0;
  dwarf_cu_info(skeleton, nullptr, nullptr, nullptr, nullptr, &wanted, nullptr, nullptr);
  for (Dwarf_CU* unit = nullptr; id != wanted && dwarf_get_units(dwarf, unit, &unit, nullptr,
                                                                 nullptr, nullptr, nullptr) == 0;)
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id == wanted;
}

}  // namespace

Units::Units(ElfFile& file, Progress& progress) : file_(file) {
  for (Dwfl_Module* module : file.modules()) {
    Dwarf* dwarf = file.dwarf_of(module, progress);
    if (dwarf == nullptr) continue;
    if (!finish_relocating(dwarf)) {
      problems_.push_back(fmt::format(
          "{} holds an object file for a machine whose relocations cannot be applied, so its "
          "debug info cannot be read. Link it, and name the program.",
          file.path()));
      continue;
    }
    dwarf = file.companions().with_type_units(dwarf);
    add_with_shared_file(dwarf);
    if (!debug_section(dwarf, "addr").empty()) add_split_units(dwarf);
  }
  if (units_.empty() && problems_.empty()) problems_.push_back(file.why_no_dwarf());
}

void Units::add_with_shared_file(Dwarf* dwarf) {
  std::string name = supplementary_file_of(dwarf);
  if (!name.empty()) {
    const std::string path = std::filesystem::path(file_.path()).parent_path() / name;
    dwarf_setalt(dwarf, file_.companions().open(path));
    file_.note_file_read(path);
  }
  const char* link = nullptr;
  if (const void* id = nullptr; dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id) > 0) name = link;
  add(dwarf, nullptr);
  if (Dwarf* shared = dwarf_getalt(dwarf)) {
    add(shared, nullptr);
  } else if (!name.empty()) {
    problems_.push_back(
        fmt::format("{} keeps types in {}, which was not found.", file_.path(), name));
  }
}

void Units::add(Dwarf* dwarf, const Unit* skeleton) {
  if (std::ranges::count(sections_, dwarf, &DebugSections::dwarf) > 0) return;
  const DebugSections& sections = sections_.emplace_back(
      DebugSections{.dwarf = dwarf,
                    .order = file_.target().order,
                    .abbrev = debug_section(dwarf, "abbrev"),
                    .str = strings_in(dwarf, "str"),
                    .str_offsets = debug_section(dwarf, "str_offsets"),
                    .line = debug_section(dwarf, "line"),
                    .line_str = strings_in(dwarf, "line_str"),
                    .shared_str = strings_in(dwarf_getalt(dwarf), "str"),
                    .is_split = skeleton != nullptr,
                    .strings_are_merged = skeleton == nullptr && file_.modules().size() == 1});
  add_units(sections, debug_section(dwarf, "info"), false, skeleton);
  add_units(sections, debug_section(dwarf, "types"), true, skeleton);
}

void Units::add_units(const DebugSections& sections, ByteView bytes, bool in_types_section,
                      const Unit* skeleton) {
  const size_t known = by_address_.size();
  for (uint64_t offset = 0; offset < bytes.size();) {
    Unit unit{.sections = &sections,
              .section_start = bytes.data(),
              .start = &bytes[offset],
              .in_types_section = in_types_section,
              .skeleton = skeleton};
    try {
      Cursor cursor(bytes, offset, sections.order);
      unit.offset_size = cursor.enter_unit();
      unit.end = cursor.end();
      read_header(cursor, unit);
      if (skeleton != nullptr) find_parts_in_package(unit);
    } catch (const Error& error) {
      problems_.push_back(fmt::format("the debug info of {} is damaged from offset {:#x} on: {}.",
                                      file_.path(), offset, error.what()));
      break;
    }
    by_address_.emplace_back(unit.start, units_.size());
    units_.push_back(unit);
    offset = unit.end - bytes.data();
  }
  std::ranges::inplace_merge(by_address_, by_address_.begin() + static_cast<ptrdiff_t>(known));
}

void Units::add_split_units(Dwarf* dwarf) {
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die skeleton;
  Dwarf_Die split;
  std::vector<std::string> missing;
  bool is_any_unlinked = false;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &skeleton, &split) == 0) {
    if (type != DW_UT_skeleton) continue;
    std::string name(text_of(skeleton, DW_AT_dwo_name));
    name += text_of(skeleton, DW_AT_GNU_dwo_name);
    Dwarf* found = split.cu != nullptr
                       ? file_.companions().with_type_units(dwarf_cu_getdwarf(split.cu))
                       : nullptr;
    // libdw does not say in which of these two folders it found the file.
    for (const std::filesystem::path& path :
         {std::filesystem::path(file_.path()).parent_path() / name,
          std::filesystem::path(text_of(skeleton, DW_AT_comp_dir)) / name}) {
      file_.note_file_read(path);
      Dwarf* opened = found == nullptr ? file_.companions().open(path) : nullptr;
      if (opened == nullptr || !has_split_unit(file_.companions().with_type_units(opened), unit))
        continue;
      found = opened;
      is_any_unlinked = true;
    }
    if (found != nullptr) add(found, &units_[index_of(address_of(skeleton))]);
    if (found == nullptr) missing.push_back(std::move(name));
  }
  if (is_any_unlinked)
    problems_.push_back(fmt::format(
        "libdw cannot find the variables of {}, only its types: gcc puts type units first in a "
        ".dwo file of DWARF 5. For values, build without -fdebug-types-section.",
        file_.path()));
  if (missing.empty()) return;
  std::error_code ignored;
  problems_.push_back(
      !_ELFUTILS_PREREQ(0, 191) && std::filesystem::exists(file_.path() + ".dwp", ignored)
          ? fmt::format(
                "{}.dwp is a DWARF package, which needs elfutils 0.191 or later; this is {}. "
                "Keep the .dwo files instead.",
                file_.path(), dwfl_version(nullptr))
          : fmt::format(
                "{} keeps debug info in {}{}, which is missing or from another build.",
                file_.path(), missing.front(),
                missing.size() > 1 ? fmt::format(" (and {} more)", missing.size() - 1) : ""));
}

// A new handle on an open file has the same bytes, so each DIE keeps its address.
std::unique_ptr<Units> Units::for_another_thread() const {
  if (std::ranges::any_of(sections_, &DebugSections::is_split)) return nullptr;
  std::unique_ptr<Units> copy(new Units(*this));
  absl::flat_hash_map<Dwarf*, DebugSections*> by_old_handle;
  for (DebugSections& sections : copy->sections_) {
    by_old_handle[sections.dwarf] = &sections;
    sections.dwarf = file_.companions().reopen(sections.dwarf);
    if (sections.dwarf == nullptr) return nullptr;
  }
  for (const auto& [old, sections] : by_old_handle) {
    if (const auto shared = by_old_handle.find(dwarf_getalt(old)); shared != by_old_handle.end())
      dwarf_setalt(sections->dwarf, shared->second->dwarf);
  }
  for (Unit& unit : copy->units_) unit.sections = by_old_handle.at(unit.sections->dwarf);
  return copy;
}

size_t Units::index_of(DieAddress die) const {
  const auto after = std::ranges::upper_bound(by_address_, std::pair(die, SIZE_MAX));
  if (after == by_address_.begin() || die >= units_[after[-1].second].end) {
    fail("a reference leads outside the debug info");
  }
  return after[-1].second;
}

Dwarf_Die Units::die_at(DieAddress die) const {
  const Unit& unit = units_[index_of(die)];
  Dwarf_Die found;
  const auto lookup = unit.in_types_section ? dwarf_offdie_types : dwarf_offdie;
  if (lookup(unit.sections->dwarf, die - unit.section_start, &found) == nullptr) {
    fail("an entry cannot be read: {}", dwarf_errmsg(-1));
  }
  return found;
}

}  // namespace padlens
