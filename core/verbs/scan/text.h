// The reports of `scan` and `diff`.
#pragma once

#include "output/json.h"
#include "verbs/diff/builds.h"
#include "verbs/diff/values.h"

namespace padlens {

void print_scan(const std::vector<ScannedType>& types, size_t top, bool with_system, Page& page);

// `most` cuts each list of names, and that of a type's moved members.
void print_scan_diff(const ScanDiff& diff, size_t most, Page& page);
Json scan_diff_json(const ScanDiff& diff);

void print_value_diff(const ValueDiff& diff, const Object& left, const Object& right, Page& page);
Json value_diff_json(const ValueDiff& diff, const Type& type);

}  // namespace padlens
