#include "value/graph/witnesses.h"

namespace padlens {

template <typename Visit>
void Witnesses::for_each_example(size_t first_route, const Visit& visit) {
  for (const std::unique_ptr<Route>& route : std::span(claims.routes()).subspan(first_route)) {
    if (route->form != Form::kObject || route->origin.evidence != Evidence::kProved) continue;
    for (const uint32_t block : route->examples) {
      if (&claims.route_of(block) == route.get())
        visit(*route->shape, blocks.range_of(block).begin + route->offset);
    }
  }
}

bool Witnesses::has_one_like(const Shape& shape, uint64_t address) {
  for_each_example(std::exchange(routes_seen_, claims.routes().size()),
                   [&](const Shape& proved, uint64_t at) {
                     shapes_with_patterns_.insert(&proved);
                     patterns_.emplace(&proved, fit.pattern_of({at, at + proved.size()}));
                   });
  return shapes_with_patterns_.contains(&shape) &&
         patterns_.contains({&shape, fit.pattern_of({address, address + shape.size()})});
}

// An interpreter's constants are often members of one large variable.
void Witnesses::collect(const Shape& header, const Shape& shape, uint64_t address,
                        TypesByTags& found) {
  constexpr uint64_t kElementsSeen = 4;
  const bool has_name = !shape.type->is_anonymous || shape.type->is_typedef;
  if (has_name && shape.size() > header.size() && shapes.holds(shape, 0, header)) {
    std::vector<const Shape*>& types = found[read_tags(header.tags, address, memory)];
    if (!std::ranges::contains(types, &shape)) types.push_back(&shape);
    return;
  }
  for (const Shape::Inner& part : shape.parts) {
    for (uint64_t i = 0; i < std::min(part.count, kElementsSeen); ++i)
      collect(header, *part.shape, address + part.offset + (i * part.shape->size()), found);
  }
}

std::span<const Shape* const> Witnesses::with_tags(const Shape& header, uint64_t tags) {
  const auto [entry, is_new] = by_header_.try_emplace(&header);
  TypesByTags& found = entry->second;
  if (is_new) {
    for (const Sighting& variable : claims.variables()) {
      if (variable.shape->is_record) collect(header, *variable.shape, variable.address, found);
    }
    for_each_example(
        0, [&](const Shape& shape, uint64_t address) { collect(header, shape, address, found); });
  }
  const auto known = found.find(tags);
  return known != found.end() ? known->second : std::span<const Shape* const>();
}

}  // namespace padlens
