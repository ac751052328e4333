// Raises the alarms on rows that sit badly: misaligned, across a cache line, or fighting for one.
#pragma once

#include "verbs/show/report.h"

namespace padlens {

void flag_placement(Table& table);

}  // namespace padlens
