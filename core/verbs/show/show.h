// `show`: every member, value and hole of an object or a type.
#pragma once

#include "value/object.h"
#include "verbs/show/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb show_verb();

struct ShowOptions {
  std::optional<unsigned> depth;
  bool all = false;
  std::optional<uint32_t> cache_line;  // Else the target's.
  // How many elements of a container to list, if not the usual number.
  std::optional<uint64_t> top;
  // A drawing of the bytes needs the members of a library's class, and not its elements.
  bool is_for_drawing = false;
  bool lists_every_hole = false;

  size_t elements_listed(const ElementCount& elements) const {
    // Beyond this, even --all only sums the others up.
    constexpr size_t kMostListed = 10'000;
    return top.value_or(all ? kMostListed : elements.type->as_record() != nullptr ? 8 : 20);
  }
};

Table make_table(const Object& object, const ShowOptions& options, Progress& progress);
// For the web page. With `links_records`, the page has a drawing of each named record too.
DrawnType draw_table(Context& context, const Table& table, bool links_records);
DrawnType draw_type(Context& context, const Type& type);
// An array has only its first element, unless `options.all`.
ObjectReport make_object_report(const Object& object, const ShowOptions& options,
                                Progress& progress);

}  // namespace padlens
