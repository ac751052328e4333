// `reorder`: the smallest safe order of a record, as source.
#pragma once

#include "target/program.h"
#include "verbs/reorder/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb reorder_verb();

ReorderReport report_on_order(Reordering reordering, uint32_t line_size, Program& program);

}  // namespace padlens
