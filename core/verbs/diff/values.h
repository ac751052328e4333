// Where two values of one type differ, which is why memcmp says that they do.
#pragma once

#include "value/object.h"
#include "verbs/diff/report.h"

namespace padlens {

ValueDiff diff_values(const Object& left, const Object& right, size_t most_listed,
                      Progress& progress);

}  // namespace padlens
