#include "verbs/census/tally.h"

#include "abi/smallest_order.h"
#include "value/graph/instances.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// A shape's number and a sighting's header.
using Group = std::pair<uint32_t, uint32_t>;

absl::flat_hash_map<Group, uint64_t> count_groups(const Population& population) {
  absl::flat_hash_map<Group, uint64_t> groups;
  // Neighbours are mostly alike, and then need no look-up.
  Group last_group;
  uint64_t* last_count = nullptr;
  for (const Sighting& sighting : population.sightings) {
    const Group group(+sighting.shape, +sighting.header);
    if (last_count == nullptr || group != last_group) last_count = &groups[last_group = group];
    *last_count += sighting.count;
  }
  return groups;
}

// An object shrinks only in steps of its own alignment, and its block only in the allocator's.
uint64_t real_saving(const Type& outer, uint64_t saved_inside, uint32_t header,
                     const Allocator& allocator) {
  const uint64_t saving = saved_inside / outer.align * outer.align;
  if (header >= Sighting::kInsideAnother) return saving;
  return allocator.footprint(header + outer.size) -
         allocator.footprint(header + outer.size - saving);
}

}  // namespace

Tally count_by_type(const Population& population) {
  const Shapes& shapes = population.shapes;
  Tally tally;
  std::map<uint32_t, Contents> contents;
  std::map<uint32_t, CensusRow> rows;
  std::map<uint32_t, uint64_t> saved_by_one;
  for (const auto& [group, count] : count_groups(population)) {
    const auto [number, header] = group;
    const Type& outer = *shapes[number].type;
    if (header != Sighting::kInsideAnother) {
      tally.objects += count;
      tally.bytes += shapes[number].own_size * count;
      if (shapes[number].own_size == outer.size) tally.padding += outer.padding_bits * count;
    }
    for (const auto& [inner, each] : contents_of(shapes[number], contents)) {
      const Type& type = *shapes[inner].type;
      const auto [row, is_new] = rows.try_emplace(
          inner, CensusRow{.type = &type, .is_plumbing = is_library_plumbing(type.name)});
      if (is_new) saved_by_one[inner] = type.size - best_size(type).value_or(type.size);
      row->second.count += each * count;
      row->second.saving +=
          real_saving(outer, saved_by_one[inner] * each, header, *population.allocator) * count;
    }
  }
  for (const auto& [number, row] : rows) tally.rows.push_back(row);
  const auto weight = [](const CensusRow& row) {
    return std::tuple(row.saving, row.type->padding_bits * row.count, row.type->size * row.count);
  };
  std::ranges::sort(tally.rows, [&](const CensusRow& a, const CensusRow& b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a.type->name < b.type->name;
  });
  return tally;
}

}  // namespace padlens
