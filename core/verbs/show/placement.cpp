#include "verbs/show/placement.h"

#include <ranges>

#include "value/stdlib/names.h"

namespace padlens {
namespace {

// The row of a member, or else the closed row that holds it.
Row* row_for(Table& table, BitRange range) {
  Row* found = nullptr;
  for (Row& row : table.rows) {
    if (!row.is_hole() && row.range.offset <= range.offset && range.end() <= row.range.end() &&
        (found == nullptr || found->range != range))
      found = &row;
  }
  return found;
}

void flag_sharing(Table& table) {
  constexpr size_t kMostFlagged = 100;
  table.sharing = SharingFinder(table.line_size).in_type(*table.type);
  for (const SharedLine& line : std::views::take(table.sharing.lines, kMostFlagged)) {
    for (const auto& [own, other] :
         {std::tie(line.first, line.second), std::tie(line.second, line.first)}) {
      Row* row = own.is_written ? row_for(table, own.range) : nullptr;
      const auto is_sharing = [](const Alarm& alarm) {
        return alarm.kind >= Alarm::Kind::kSharesLine &&
               alarm.kind <= Alarm::Kind::kElementsShareLine;
      };
      if (row == nullptr || row->is_fold() || std::ranges::any_of(row->alarms, is_sharing))
        continue;
      row->alarms.push_back({.kind = line.kind == SharedLine::Kind::kElements
                                         ? Alarm::Kind::kElementsShareLine
                                     : line.depends_on_address ? Alarm::Kind::kCanShareLine
                                                               : Alarm::Kind::kSharesLine,
                             .subject = other.path});
    }
  }
}

}  // namespace

void flag_placement(Table& table) {
  const uint64_t start = table.address.value_or(0);
  for (Row& row : table.rows) {
    if (row.kind != Row::Kind::kLeaf || row.range.size.is_zero()) continue;
    const uint64_t first = start + row.range.first_byte();
    const uint64_t size = row.range.bytes_touched();
    if (!row.is_bit_field && first % row.type->align != 0)
      row.alarms.push_back({.kind = Alarm::Kind::kMisaligned});
    // It matters for what the processor reads or writes in one step.
    const bool is_one_access =
        !row.type->is(Kind::kArray) &&
        (row.type->as_record() == nullptr || (is_synchroniser(*row.type) && size <= 16));
    if (is_one_access && size <= table.line_size &&
        (first % table.line_size) + size > table.line_size)
      row.alarms.push_back({.kind = Alarm::Kind::kStraddlesLine});
  }
  flag_sharing(table);
}

}  // namespace padlens
