// The report of `why` is the ABI engine's own account of a record.
#pragma once

#include "abi/derivation.h"
#include "output/json.h"
#include "output/page.h"

namespace padlens {

void print(const Derivation& derivation, Page& page);
Json json_of(const Derivation& derivation);

}  // namespace padlens
