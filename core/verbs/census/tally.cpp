#include "verbs/census/tally.h"

#include "abi/smallest_order.h"
#include "value/graph/instances.h"
#include "value/stdlib/names.h"

namespace padlens {

Tally count_by_type(const Shapes& shapes, const std::vector<Batch>& batches, WhatIf& what_if,
                    Program& program) {
  Tally tally;
  std::map<std::pair<uint32_t, Evidence>, uint64_t> outermost;
  for (const Batch& batch : batches) {
    for_each_row(batch.label, 0, batch.count, [&](const Sighting& row) {
      if (!row.shape->is_record) return;
      const uint64_t count = row.count * batch.blocks;
      outermost[{row.shape->number, row.evidence}] += count;
      if (batch.is_inside_another) return;
      tally.objects += count;
      tally.bytes += row.shape->size() * count;
      tally.padding += row.shape->type->padding_bits * count;
    });
  }
  std::map<uint32_t, Contents> contents;
  std::map<uint32_t, CensusRow> rows;
  for (const auto& [key, count] : outermost) {
    for (const auto& [inner, each] : contents_of(shapes[key.first], contents)) {
      rows[inner].count += each * count;
      rows[inner].inferred += key.second == Evidence::kInferred ? each * count : 0;
    }
  }
  for (auto& [number, row] : rows) {
    const Type& type = *(row.type = shapes[number].type);
    row.is_plumbing = is_library_plumbing(type.name) || (type.is_anonymous && !type.is_typedef);
    row.best_size = best_size(type).value_or(type.size);
    if (row.best_size < type.size)
      row.best_size = best_size(type, program.common_prefixes().of(type)).value_or(type.size);
    if (row.best_size < type.size)
      row.saving = what_if.saving(type, *what_if.with_size(type, row.best_size));
    tally.rows.push_back(row);
  }
  const auto weight = [](const CensusRow& row) {
    return std::tuple(row.saving, row.type->padding_bits * row.count, row.type->size * row.count);
  };
  std::ranges::sort(tally.rows, [&](const CensusRow& a, const CensusRow& b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a.type->name < b.type->name;
  });
  return tally;
}

}  // namespace padlens
