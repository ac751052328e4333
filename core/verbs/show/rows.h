// Walks an object, and makes a row for each member, hole and fold.
#pragma once

#include "verbs/show/show.h"

namespace padlens {

// Replaces the table's rows. Returns false if there would be more than `most_rows`.
bool fill_rows(Table& table, const Object& object, const ShowOptions& options, size_t most_rows,
               Progress& progress);

}  // namespace padlens
