#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/census/report.h"

namespace padlens {
namespace {

void print_left_out(size_t all, size_t top, Page& page) {
  if (all > top)
    page.paragraph(fmt::format("{} more left out (--top N, --all).", all - top), Ink::kFaint);
  page.blank_line();
}

void print_heap_rows(const HeapSummary& heap, size_t top, Page& page) {
  Columns columns({{"bytes", true},
                   {"share", true},
                   {"blocks", true},
                   {"known"},
                   {"type", false, 18},
                   {"held by", false, 18}});
  size_t left_out = 0;
  uint64_t bytes_left_out = 0;
  for (size_t index = 0; const HeapRow& row : heap.rows) {
    // Lost blocks are worth a line however few they are.
    if (index++ >= top && (row.type || row.is_reachable)) {
      ++left_out;
      bytes_left_out += row.bytes;
      continue;
    }
    columns.put({size_text(row.bytes)});
    columns.put({share_text(row.bytes, heap.bytes)});
    columns.put({std::to_string(row.blocks)});
    columns.put({row.type ? name_of(row.evidence) : "-", Ink::kFaint});
    const std::string type = blocks_text(row, page);
    const Columns::Cell cell{type, row.type ? Ink::kPlain : Ink::kFaint};
    type.size() > page.style().width / 4 ? columns.put_overflowing(cell) : columns.put(cell);
    columns.put({holder_text(row, page), row.is_reachable ? Ink::kFaint : Ink::kAlarm});
    columns.end_row();
  }
  if (!heap.rows.empty()) columns.print(page);
  if (left_out != 0)
    page.paragraph(fmt::format("{} in {} left out (--top N, --all).", size_text(bytes_left_out),
                               counted(left_out, "more row")),
                   Ink::kFaint);
  page.blank_line();
}

void print_heap(const HeapSummary& heap, size_t top, Page& page) {
  page.paragraph(fmt::format("The heap has {} in use, in {} from {}.", size_text(heap.bytes),
                             counted(heap.blocks, "block"), heap.allocator),
                 Ink::kStrong);
  page.blank_line();
  print_heap_rows(heap, top, page);
  page.paragraph(heap_text(heap));
  if (const auto& hint = heap.hint; hint && hint->bytes * 200 >= heap.bytes) {
    page.paragraph(fmt::format("The hint that would explain most, {}, is --as '{}={}'{}.",
                               size_text(hint->bytes), hint->holder, hint->type.value_or("TYPE"),
                               hint->type ? ", if that is the type" : ""));
  }
  page.blank_line();
}

void print_globals(const Globals& globals, size_t top, Page& page) {
  page.paragraph(
      fmt::format(
          "There is no process, so these are the file's writable variables. They take {} "
          "of the {} in its writable sections. Constants take {} more, and are not counted.",
          size_text(globals.bytes), size_text(globals.section_bytes),
          size_text(globals.constant_bytes)),
      Ink::kStrong);
  page.blank_line();
  Columns columns({{"bytes", true}, {"share", true}, {"variable", false, 18}, {"type", false, 18}});
  for (const GlobalRow& row : std::views::take(globals.rows, std::min(top, globals.rows.size()))) {
    columns.add({{size_text(row.type->size)},
                 {share_text(row.type->size, globals.bytes)},
                 {row.name},
                 {type_text(*row.type, page), Ink::kFaint}});
  }
  if (!globals.rows.empty()) columns.print(page);
  print_left_out(globals.rows.size(), top, page);
}

void print_savings(const std::vector<Saving>& savings, size_t top, Page& page) {
  if (savings.empty()) return;
  Columns columns({{"saves", true}, {"change, each reckoned alone", false, 30}});
  for (const Saving& saving : std::span(savings).first(std::min(top, savings.size())))
    columns.add({{size_text(saving.bytes), Ink::kGood}, {change_text(saving, page)}});
  columns.print(page);
  print_left_out(savings.size(), top, page);
}

void print_tally(const Tally& tally, size_t top, Page& page) {
  Columns columns({{"count", true},
                   {"inferred", true},
                   {"size", true},
                   {"bytes", true},
                   {"padding", true},
                   {"type", false, 30}});
  std::vector<CensusRow> rows = tally.rows;
  std::ranges::stable_sort(rows, std::greater(),
                           [](const CensusRow& row) { return row.type->size * row.count; });
  size_t shown = 0;
  for (const CensusRow& row : rows) {
    if (shown == top || (top != SIZE_MAX && row.is_plumbing)) continue;
    ++shown;
    columns.add({{std::to_string(row.count)},
                 {row.inferred != 0 ? std::to_string(row.inferred) : "-", Ink::kFaint},
                 {std::to_string(row.type->size)},
                 {size_text(row.type->size * row.count)},
                 {size_text((row.type->padding_bits * row.count).floor_bytes()), Ink::kPadding},
                 {type_text(row.type->name, page)}});
  }
  if (shown != 0) columns.print(page);
  print_left_out(tally.rows.size(), shown, page);
  page.paragraph(fmt::format(
      "{} take {}, with {} of padding. A member counts in its own row too, but once in these "
      "totals.",
      counted(tally.objects, "object"), counted(tally.bytes, "byte"), amount_text(tally.padding)));
}

void print_gaps(const CensusReport& report, Page& page) {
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

std::string share_text(uint64_t part, uint64_t whole) {
  const double share =
      100.0 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
  if (part != 0 && share < 0.05) return "<0.1%";
  return part != whole && share >= 99.95 ? ">99.9%" : fmt::format("{:.1f}%", share);
}

std::string holder_text(const HeapRow& row, const Page& page) {
  if (!row.is_reachable) return "(unreachable)";
  if (row.held_by) return type_text(*row.held_by, page);
  return row.main_holder.empty() ? "" : type_text(row.main_holder, page) + ", ...";
}

std::string change_text(const Saving& saving, const Page& page) {
  const std::string type = type_text(saving.type, page);
  const std::string sizes = fmt::format("from {} to {} bytes", saving.size, saving.new_size);
  switch (saving.kind) {
    case Saving::Kind::kReorder:
      return fmt::format("Reorder {}, {}", type, sizes);
    case Saving::Kind::kSizeClass:
      return fmt::format("Shrink {} {}, to fit a smaller size class", type, sizes);
    case Saving::Kind::kSpareCapacity:
      return fmt::format("Give back the spare capacity of {}, in {}",
                         saving.held_by ? type_text(*saving.held_by, page) : type + "[]",
                         counted(saving.count, "block"));
    default:
      const auto described = std::views::transform(saving.members, [](const IdleMember& member) {
        return fmt::format("{} ({})", member.name, name_of(member.state));
      });
      return fmt::format("Take out of {}, {}, what is alike in all {}: {}", type, sizes,
                         saving.count, fmt::join(described, ", "));
  }
}

std::string heap_text(const HeapSummary& heap) {
  return fmt::format(
      "Types are proved for {} of it and inferred for {}; {} could not be attributed to a type. "
      "Beside it, the allocator has {} of free blocks and headers, and {} is mapped in other ways.",
      share_text(heap.bytes - heap.inferred_bytes - heap.untyped_bytes, heap.bytes),
      share_text(heap.inferred_bytes, heap.bytes), share_text(heap.untyped_bytes, heap.bytes),
      size_text(heap.overhead_bytes), size_text(heap.mapped_bytes));
}

std::string blocks_text(const HeapRow& row, const Page& page) {
  if (!row.type) return "(unknown)";
  std::string type = type_text(*row.type, page);
  switch (row.form) {
    case Form::kArray:
      return type + "[]";
    case Form::kText:
      return "text";
    case Form::kVector:
      return type + "[] of vector";
    case Form::kString:
      return "text of string";
    case Form::kPiece:
      return type + "[] of deque";
    case Form::kNode:
      return "nodes of " + type;
    case Form::kBuckets:
      return "buckets";
    default:
      return type;
  }
}

void print(const CensusReport& report, Page& page) {
  const bool has_blocks = report.heap && report.heap->why_unreadable.empty();
  if (report.heap && !has_blocks) {
    page.paragraph(fmt::format("The allocator is {}, and {}. So this counts only what variables "
                               "lead to, freed or not, with no total of the heap and no rounding.",
                               report.heap->allocator, report.heap->why_unreadable),
                   Ink::kAlarm);
    page.blank_line();
  }
  if (report.dirty_holes) {
    print_dirty_holes(*report.dirty_holes, report.most_listed, page);
  } else if (report.instances) {
    print_instances(*report.instances, page);
    if (!report.tally.rows.empty() && report.tally.rows.front().inferred != 0)
      page.paragraph(
          fmt::format("The type of {} of them is inferred.", report.tally.rows.front().inferred));
    print_savings(report.savings, report.most_listed, page);
  } else {
    if (has_blocks) print_heap(*report.heap, report.most_listed, page);
    if (report.globals) print_globals(*report.globals, report.most_listed, page);
    print_savings(report.savings, report.most_listed, page);
    print_tally(report.tally, report.most_listed, page);
  }
  print_gaps(report, page);
}

}  // namespace padlens
