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
};

Table make_table(const Object& object, const ShowOptions& options, Progress& progress);
// An array has only its first element, unless `options.all`.
ObjectReport make_object_report(const Object& object, const ShowOptions& options,
                                Progress& progress);

}  // namespace padlens
