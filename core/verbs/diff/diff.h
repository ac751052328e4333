// `diff`: what differs between two values, or between the layouts of two builds.
#pragma once

#include "verbs/diff/report.h"
#include "verbs/scan/scan.h"

namespace padlens {

Verb diff_verb();

// `pairs` are records to compare whatever their names. Any other pair counts if the filter allows
// either side of it.
using RecordPair = std::pair<const ScannedType*, const ScannedType*>;
BuildDiff diff_builds(const Scan& before, const Scan& after, const ScanFilter& filter = {},
                      std::vector<RecordPair> pairs = {});

}  // namespace padlens
