// `reorder`: the smallest safe order of a record, as moves, as source or as a patch.
#pragma once

#include "target/program.h"
#include "verbs/reorder/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb reorder_verb();

// It asks for the program's unions only if the record could be smaller.
Reordering safe_order(const Type& record, ReorderOptions options,
                      const std::function<const CommonPrefixes&()>& common_prefixes);
std::vector<Move> moves_of(const Reordering& reordering);
ReorderReport report_on_order(Reordering reordering, uint32_t line_size, Program& program);

}  // namespace padlens
