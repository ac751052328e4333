#include <fmt/format.h>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/census/report.h"

namespace padlens {
namespace {

void print_left_out(size_t all, size_t top, Page& page) {
  page.blank_line();
  if (all > top)
    page.paragraph(fmt::format("{} more left out (--top N, --all).", all - top), Ink::kFaint);
}

void print_tally(const Tally& tally, size_t top, Page& page) {
  Columns columns({{"saves", true},
                   {"count", true},
                   {"size", true},
                   {"bytes", true},
                   {"padding", true},
                   {"type", false, 30}});
  size_t shown = 0;
  for (const CensusRow& row : tally.rows) {
    if (shown == top || (top != SIZE_MAX && row.is_plumbing)) continue;
    ++shown;
    columns.add(
        {{row.saving != 0 ? std::to_string(row.saving) : "-",
          row.saving != 0 ? Ink::kGood : Ink::kFaint},
         {std::to_string(row.count)},
         {std::to_string(row.type->size)},
         {std::to_string(row.type->size * row.count)},
         {std::to_string((row.type->padding_bits * row.count).floor_bytes()), Ink::kPadding},
         {type_text(row.type->name, page)}});
  }
  columns.print(page);
  print_left_out(tally.rows.size(), shown, page);
  page.paragraph(fmt::format(
      "{} take {}, with {} of padding. A member counts in its own row too, but once in "
      "these totals. Savings are in bytes, after malloc's rounding.",
      counted(tally.objects, "object"), counted(tally.bytes, "byte"), amount_text(tally.padding)));
}

void print_gaps(const CensusReport& report, Page& page) {
  if (report.heap_bytes != 0) {
    page.paragraph(fmt::format("Of {} of heap in use, {} ({}%) could not be attributed to a type.",
                               counted(report.heap_bytes, "byte"), report.unattributed_bytes,
                               report.unattributed_bytes * 100 / report.heap_bytes));
  }
  if (report.skipped_pointers != 0)
    page.paragraph(fmt::format("Skipped: {} to freed, missing or too little memory.",
                               counted(report.skipped_pointers, "pointer")),
                   Ink::kFaint);
  for (const std::string& problem : report.problems)
    page.paragraph(fmt::format("Note: {}.", problem), Ink::kAlarm);
}

void print_instances(const Instances& instances, Page& page) {
  page.paragraph(fmt::format("{} of {}; `layout ADDRESS` shows one.",
                             counted(instances.addresses.size(), "instance"),
                             type_text(instances.type->name, page)),
                 Ink::kStrong);
  for (const Instances::Listed& listed : instances.first_few)
    page.paragraph(fmt::format("{} ({})", listed.address, listed.place), Ink::kPlain, 2);
  print_left_out(instances.addresses.size(), instances.first_few.size(), page);
}

void print_dirty_holes(const std::vector<DirtyHole>& holes, size_t top, Page& page) {
  Columns columns({{"objects", true}, {"such as"}, {"type", false, 14}, {"", false, 30}});
  for (const DirtyHole& hole : std::span(holes).first(std::min(top, holes.size()))) {
    columns.add({{std::to_string(hole.count)},
                 {fmt::format("{:#x}", hole.address + hole.range.first_byte())},
                 {type_text(hole.type->name, page)},
                 {hole.where + ":", Ink::kFaint},
                 {hole.content, Ink::kAlarm}});
  }
  if (!holes.empty()) columns.print(page);
  print_left_out(holes.size(), top, page);
  page.paragraph(holes.empty()
                     ? "All padding and unused bytes that were seen are zero."
                     : "This is evidence of what the memory held before, not proof that any of it "
                       "left the program. A pointer that does leave "
                       "defeats address randomisation. `layout ADDRESS` shows an object.");
}

}  // namespace

void print(const CensusReport& report, Page& page) {
  if (report.dirty_holes) {
    print_dirty_holes(*report.dirty_holes, report.most_listed, page);
  } else if (report.instances) {
    print_instances(*report.instances, page);
  } else {
    print_tally(report.tally, report.most_listed, page);
  }
  print_gaps(report, page);
}

}  // namespace padlens
