// Inflates compressed debug sections before libdw sees them. libdw would do it too, but with zlib
// and on one thread, which takes longer than reading all the types in them.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <vector>

#include "support/progress.h"

namespace padlens {

using InflatedSection = std::unique_ptr<uint8_t[]>;

// The results must outlive the module. A section that is damaged is left to libdw.
std::vector<InflatedSection> inflate_debug_sections(Dwfl_Module* module, Progress& progress);

}  // namespace padlens
