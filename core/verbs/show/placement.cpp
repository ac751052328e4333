#include "verbs/show/placement.h"

#include <fmt/format.h>

#include "value/stdlib/states.h"

namespace padlens {
namespace {

bool share_line(BitRange earlier, BitRange later, uint64_t start, uint32_t line_size) {
  return !earlier.overlaps(later) && (start + earlier.end().ceil_bytes() - 1) / line_size ==
                                         (start + later.first_byte()) / line_size;
}

void flag_synchronisers(Table& table, uint64_t start) {
  Row* previous = nullptr;
  for (Row& row : table.rows) {
    if (row.type == nullptr || row.range.size.is_zero() ||
        (previous != nullptr && previous->range.overlaps(row.range)))
      continue;
    const Type& bare = row.type->bare();
    if (row.kind == Row::Kind::kLeaf && bare.count > 1 && bare.element->size < table.line_size &&
        is_synchroniser(*bare.element)) {
      row.alarms.emplace_back("elements share a cache line");
    } else if (!is_synchroniser(*row.type)) {
      continue;
    }
    if (previous != nullptr && share_line(previous->range, row.range, start, table.line_size)) {
      row.alarms.push_back("shares a cache line with " + previous->name);
      if (previous->alarms.empty())
        previous->alarms.push_back("shares a cache line with " + row.name);
    }
    previous = &row;
  }
}

// Two elements show all that an array's stride can do.
template <typename Visit>
void for_each_part(Part part, size_t& budget, const Visit& visit) {
  if (budget == 0 || !visit(part)) return;
  --budget;
  const Type& type = part.type->bare();
  if (type.record) {
    for (const Member& member : type.record->members) {
      if (member.role != Role::kBitField && !member.size.is_zero())
        for_each_part({member.type, part.offset + member.offset}, budget, visit);
    }
  } else if (type.kind == Kind::kArray) {
    for (uint64_t i = 0; i < std::min<uint64_t>(type.count, 2); ++i) {
      for_each_part({type.element, part.offset + type.element->bits() * i}, budget, visit);
    }
  }
}

constexpr size_t kMostParts = 1 << 20;

}  // namespace

void flag_placement(Table& table) {
  const uint64_t start = table.object.address.value_or(0);
  for (Row& row : table.rows) {
    if (row.kind != Row::Kind::kLeaf || row.range.size.is_zero()) continue;
    const uint64_t first = start + row.range.first_byte();
    const uint64_t size = row.range.bytes_touched();
    if (!row.is_bit_field && first % row.type->align != 0)
      row.alarms.push_back(fmt::format("misaligned (needs {})", row.type->align));
    if (size <= table.line_size && (first % table.line_size) + size > table.line_size)
      row.alarms.emplace_back("straddles a cache line");
  }
  flag_synchronisers(table, start);
}

bool has_misaligned_member(const Type& type) {
  bool found = false;
  size_t budget = kMostParts;
  for_each_part({&type, {}}, budget, [&](Part part) {
    found |= part.offset.floor_bytes() % part.type->align != 0;
    return !found;
  });
  return found;
}

bool has_synchronisers_sharing_line(const Type& type, uint32_t line_size) {
  std::vector<BitRange> ranges;
  size_t budget = kMostParts;
  for_each_part({&type, {}}, budget, [&](Part part) {
    if (!is_synchroniser(*part.type)) return true;
    ranges.push_back(part.range());
    return false;
  });
  std::ranges::sort(ranges, {}, &BitRange::offset);
  return std::ranges::adjacent_find(ranges, [&](BitRange a, BitRange b) {
           return share_line(a, b, 0, line_size);
         }) != ranges.end();
}

}  // namespace padlens
