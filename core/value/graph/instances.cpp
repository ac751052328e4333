#include "value/graph/instances.h"

namespace padlens {

const Contents& contents_of(const Shape& shape, std::map<uint32_t, Contents>& known) {
  const auto [entry, is_new] = known.try_emplace(shape.number, Contents{{shape.number, 1}});
  if (!is_new) return entry->second;
  for (const Shape::Inner& part : shape.parts) {
    for (const auto& [number, count] : contents_of(*part.shape, known))
      entry->second[number] += count * part.count;
  }
  return entry->second;
}

std::vector<uint64_t> instances_of(const Population& population, const Type& type) {
  std::map<uint32_t, Contents> contents;
  std::vector<bool> is_it(population.shapes.size());
  std::vector<std::optional<bool>> holds_it(population.shapes.size());
  for (uint32_t number = 0; number < is_it.size(); ++number)
    is_it[number] = is_same_type(*population.shapes[number].type, type);
  std::vector<uint64_t> addresses;
  const auto visit = [&](const auto& self, const Shape& shape, uint64_t address,
                         uint64_t count) -> void {
    if (!holds_it[shape.number])
      holds_it[shape.number] = std::ranges::any_of(
          contents_of(shape, contents), [&](const auto& entry) { return is_it[entry.first]; });
    for (uint64_t i = 0; holds_it[shape.number] == true && i < count;
         ++i, address += shape.type->size) {
      if (is_it[shape.number]) addresses.push_back(address);
      for (const Shape::Inner& part : shape.parts)
        self(self, *part.shape, address + part.offset, part.count);
    }
  };
  for_each_sighting(population, [&](const Sighting& sighting) {
    visit(visit, *sighting.shape, sighting.address, sighting.count);
  });
  std::ranges::sort(addresses);
  return addresses;
}

}  // namespace padlens
