// `diff`: what differs between two values, or between the layouts of two builds.
#pragma once

#include "verbs/diff/report.h"
#include "verbs/verb.h"

namespace padlens {

Verb diff_verb();

BuildDiff diff_builds(const std::vector<ScannedType>& before,
                      const std::vector<ScannedType>& after);

}  // namespace padlens
