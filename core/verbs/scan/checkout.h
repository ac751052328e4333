// Finds where a project's own files begin, so that a saved scan is the same from any checkout.
#pragma once

#include "verbs/scan/report.h"

namespace padlens {

// Each ends in a slash, and the longest comes first. A file belongs to the repository
// around it, or to the one that has that as a submodule. Those that are in none share the deepest
// folder that holds them all.
std::vector<std::string> checkout_roots(std::span<const ScannedType> types);

}  // namespace padlens
