#include "sources/type_source.h"

#include <absl/container/flat_hash_set.h>

#include "model/parts.h"

namespace padlens {

std::vector<const Type*> TypeSource::unions() {
  std::vector<const Type*> found;
  absl::flat_hash_set<const Type*> seen;
  for (const FoundType& record : records(nullptr)) {
    walk_parts({record.type}, [&](Trail trail) {
      const Type& type = trail.back().type->bare();
      if (!type.innermost().record || !seen.insert(&type).second) return Selection::none();
      if (type.record && type.record->is_union()) found.push_back(&type);
      return Selection{.element_count = 1};
    });
  }
  return found;
}

}  // namespace padlens
