// Counts the objects of a population by type, and works out what a smaller order would save.
#pragma once

#include "verbs/census/report.h"
#include "verbs/census/what_if.h"

namespace padlens {

Tally count_by_type(const Shapes& shapes, const std::vector<Batch>& batches, WhatIf& what_if,
                    Program& program);

}  // namespace padlens
