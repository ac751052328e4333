#include "verbs/census/globals.h"

#include <absl/container/flat_hash_set.h>

namespace padlens {

Globals count_globals(Module& module, Population& population) {
  static const Heap kNoHeap;
  population.heap = &kNoHeap;
  Globals globals;
  const std::vector<Region> sections = module.file().loaded_sections();
  for (const Region& section : sections)
    globals.section_bytes += section.is_writable ? section.range.size() : 0;
  absl::flat_hash_set<uint64_t> seen;
  for (Variable& variable : module.variables().globals()) {
    const uint64_t address = variable.address.value_or(0);
    const uint64_t size = variable.type->size;
    // The linker leaves a variable that it has dropped at an address of no section.
    const Region* section = find_by_address(sections, address);
    if (section == nullptr || size == 0 || (address == 0 && section->is_executable) ||
        !seen.insert(address).second)
      continue;
    (section->is_writable ? globals.bytes : globals.constant_bytes) += size;
    if (!section->is_writable) continue;
    globals.rows.push_back({std::move(variable.name), variable.type});
    if (const Shape& element = population.shapes.of(element_type(*variable.type));
        element.is_record)
      population.in_place.push_back({address, size / element.size(), &element});
  }
  std::ranges::stable_sort(globals.rows, std::greater(),
                           [](const GlobalRow& row) { return row.type->size; });
  return globals;
}

}  // namespace padlens
