#include "verbs/show/placement.h"

#include "value/placement.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

void flag_synchronisers(Table& table, uint64_t start) {
  Row* previous = nullptr;
  for (Row& row : table.rows) {
    if (row.type == nullptr || row.range.size.is_zero() ||
        (previous != nullptr && previous->range.overlaps(row.range)))
      continue;
    const Type& bare = row.type->bare();
    if (row.kind == Row::Kind::kLeaf && bare.count > 1 && bare.element->size < table.line_size &&
        is_synchroniser(*bare.element)) {
      row.alarms.push_back({.kind = Alarm::Kind::kElementsShareLine});
    } else if (!is_synchroniser(*row.type)) {
      continue;
    }
    if (previous != nullptr && share_line(previous->range, row.range, start, table.line_size)) {
      row.alarms.push_back({.kind = Alarm::Kind::kSharesLine, .subject = previous->name});
      if (previous->alarms.empty())
        previous->alarms.push_back({.kind = Alarm::Kind::kSharesLine, .subject = row.name});
    }
    previous = &row;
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
  flag_synchronisers(table, start);
}

}  // namespace padlens
