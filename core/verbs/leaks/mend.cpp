// The advice of a finding. It is about where the bytes were allocated, not where they were seen.
#include <fmt/format.h>

#include "model/parts.h"
#include "output/words.h"
#include "verbs/leaks/report.h"

namespace padlens {
namespace {

bool can_be_memset(const Type& type) {
  const Record* record = type.innermost().record.get();
  return record == nullptr || !record->is_cxx() || (record->is_cxx11_pod && !record->is_dynamic);
}

bool has_long_double(const Type& type) {
  bool found = false;
  walk_parts({&type}, [&](Trail trail) {
    found |= trail.back().type->is(Kind::kFloat) && !trail.back().type->is_dense();
    return found ? Selection::none() : Selection{.element_count = 1};
  });
  return found;
}

std::string mend_for_class(const Finding& finding, const Type& type) {
  if (!std::ranges::all_of(finding.parts,
                           [](const UnsetPart& part) { return part.kind == UnsetKind::kPadding; }))
    return "set the members above in every constructor, arrays to their end, and name and set any "
           "holes (reorder --explicit).";
  return fmt::format(
      "call __builtin_clear_padding(&object) on each {0} just before it goes out (gcc 11 and "
      "later), or give its holes names "
      "that every constructor sets (reorder --explicit {0}). A memset before the constructor may "
      "be optimised away.",
      short_type_name(type.innermost().name));
}

}  // namespace

// An initialiser, `{}` and `new T()` all may leave padding unset, so none of them is offered.
std::string mend_for(const Finding& finding) {
  const LeakOrigin& origin = finding.origin;
  const Type* type = origin.type != nullptr ? origin.type : finding.type;
  const bool is_local = origin.storage == Storage::kStack && !origin.variable.empty();
  const std::string name = is_local ? origin.variable : "object";
  const std::string where =
      origin.calls.empty() ? "" : " in " + std::string(plain_function_name(origin.site().function));
  if (type != nullptr && !can_be_memset(*type)) return mend_for_class(finding, *type);
  if (type != nullptr && has_long_double(*type))
    return fmt::format(
        "__builtin_clear_padding(&{}) after its values are stored{} (gcc 11 and later). A store to "
        "a long double may undo "
        "an earlier memset.",
        name, where);
  if (origin.storage == Storage::kHeap) {
    const std::string place = short_place(origin.site().place);
    return fmt::format(
        "clear the block{} with calloc, or with memset before it is filled: all that was "
        "allocated, also after realloc.",
        place.empty() ? "" : " from " + place);
  }
  if (type == nullptr)
    return fmt::format(
        "send only the bytes that were filled, or clear their buffer{} with memset first.", where);
  return fmt::format(
      "memset(&{0}, 0, sizeof {0}) before its members are set{1}, and copy it with memcpy: an "
      "initialiser or an assignment may leave padding unset.",
      name, where);
}

}  // namespace padlens
