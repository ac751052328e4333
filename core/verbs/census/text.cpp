#include "verbs/census/text.h"

#include <fmt/format.h>

#include "model/holders.h"
#include "output/columns.h"
#include "value/value_text.h"

namespace padlens {
namespace {

void print_left_out(size_t all, size_t top, Page& page) {
  page.blank_line();
  if (all > top)
    page.paragraph(fmt::format("{} more left out (--top N, --all).", all - top), Ink::kFaint);
}

// The library's inner workings would crowd out the program's own types.
bool is_plumbing(const CensusRow& row) {
  return row.type->name.starts_with("std::") && leaf_name(row.type->name).starts_with('_');
}

}  // namespace

void print_census(const Census& census, size_t top, Page& page) {
  Columns columns({{"saves", true},
                   {"count", true},
                   {"size", true},
                   {"bytes", true},
                   {"padding", true},
                   {"type", false, 30}});
  size_t shown = 0;
  for (const CensusRow& row : census.rows) {
    if (shown == top || (top != SIZE_MAX && is_plumbing(row))) continue;
    ++shown;
    columns.add(
        {{row.saving != 0 ? std::to_string(row.saving) : "-",
          row.saving != 0 ? Ink::kGood : Ink::kFaint},
         {std::to_string(row.count)},
         {std::to_string(row.type->size)},
         {std::to_string(row.type->size * row.count)},
         {std::to_string((row.type->padding_bits * row.count).floor_bytes()), Ink::kPadding},
         {short_type_name(row.type->name)}});
  }
  columns.print(page);
  print_left_out(census.rows.size(), shown, page);
  page.paragraph(
      fmt::format("{} take {}, with {} of padding. A member counts in its own row too, but once in "
                  "these totals. Savings are in bytes, after malloc's rounding.",
                  counted(census.objects, "object"), counted(census.bytes, "byte"),
                  amount_text(census.padding)));
}

void print_census_gaps(const Population& population, Page& page) {
  if (population.heap_bytes != 0) {
    page.paragraph(fmt::format("Of {} of heap in use, {} ({}%) could not be attributed to a type.",
                               counted(population.heap_bytes, "byte"),
                               population.unattributed_bytes,
                               population.unattributed_bytes * 100 / population.heap_bytes));
  }
  if (population.bad_pointers != 0)
    page.paragraph(fmt::format("Skipped: {} to freed, missing or too little memory.",
                               counted(population.bad_pointers, "pointer")),
                   Ink::kFaint);
  for (const std::string& problem : population.problems)
    page.paragraph(fmt::format("Note: {}.", problem), Ink::kAlarm);
}

Json census_json(const Census& census, const Population& population) {
  Json types = Json::array();
  for (const CensusRow& row : census.rows) {
    types.push_back({{"type", row.type->name},
                     {"count", row.count},
                     {"size", row.type->size},
                     {"padding_bits", row.type->padding_bits.count()},
                     {"bytes", row.type->size * row.count},
                     {"saving", row.saving}});
  }
  return {{"objects", census.objects},
          {"bytes", census.bytes},
          {"total_padding_bits", census.padding.count()},
          {"heap_bytes", population.heap_bytes},
          {"unattributed_bytes", population.unattributed_bytes},
          {"skipped_pointers", population.bad_pointers},
          {"problems", population.problems},
          {"types", std::move(types)}};
}

void print_instances(const Type& type, const std::vector<uint64_t>& addresses, AddressSpace& space,
                     size_t top, Page& page) {
  page.paragraph(fmt::format("{} of {}; `layout ADDRESS` shows one.",
                             counted(addresses.size(), "instance"), short_type_name(type.name)),
                 Ink::kStrong);
  for (const uint64_t address : std::span(addresses).first(std::min(top, addresses.size()))) {
    page.paragraph(
        fmt::format("{} ({})", address_text(address, &space), name_of(space.place_of(address))),
        Ink::kPlain, 2);
  }
  print_left_out(addresses.size(), top, page);
}

void print_dirty_holes(const std::vector<DirtyHole>& holes, size_t top, Page& page) {
  Columns columns({{"objects", true}, {"such as"}, {"type", false, 14}, {"", false, 30}});
  for (const DirtyHole& hole : std::span(holes).first(std::min(top, holes.size()))) {
    columns.add({{std::to_string(hole.count)},
                 {fmt::format("{:#x}", hole.address + hole.range.first_byte())},
                 {short_type_name(hole.type->name)},
                 {hole.where + ":", Ink::kFaint},
                 {hole.residue.text, Ink::kAlarm}});
  }
  if (!holes.empty()) columns.print(page);
  print_left_out(holes.size(), top, page);
  page.paragraph(holes.empty()
                     ? "All padding and unused bytes that were seen are zero."
                     : "This is evidence of what the memory held before, not proof that any of it "
                       "left the program. A pointer that does leave "
                       "defeats address randomisation. `layout ADDRESS` shows an object.");
}

Json dirty_holes_json(const std::vector<DirtyHole>& holes) {
  Json list = Json::array();
  for (const DirtyHole& hole : holes) {
    list.push_back({{"type", hole.type->name},
                    {"where", hole.where},
                    {"bit_offset", hole.range.offset.count()},
                    {"bit_size", hole.range.size.count()},
                    {"content", hole.residue.text},
                    {"address", hole.address},
                    {"count", hole.count}});
  }
  return list;
}

}  // namespace padlens
