// The reports of `why`, `reorder` and `abi`, as text and as JSON.
#pragma once

#include "abi/derivation.h"
#include "output/json.h"
#include "verbs/abi/abi.h"
#include "verbs/reorder/source.h"

namespace padlens {

void print_why(const Derivation& derivation, Page& page);
Json why_json(const Derivation& derivation);

void print_reordering(const Reordering& reordering, const std::string& source, uint32_t line_size,
                      Page& page);
Json reorder_json(const Reordering& reordering, const std::string& source, uint32_t line_size);

void print_abis(const AbiComparison& comparison, Page& page);
Json abis_json(const AbiComparison& comparison);

}  // namespace padlens
