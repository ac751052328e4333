// Decides what the poison in a buffer proves, and whose it is.
//
// Each guess says that objects of some type lie at some place in the buffer, and which poison their
// unwritten bytes would hold. The surest guesses come first.
#pragma once

#include "leaks/evidence.h"
#include "leaks/scene.h"
#include "leaks/unset_parts.h"

namespace padlens {

struct Conviction {
  Finding finding;
  std::vector<protocol::Probe> probes;
};

struct Judgement {
  std::vector<Conviction> convictions;
  std::vector<protocol::Probe> tripwires;
  // The padding held varied bytes that are no poison, so a short match here may be chance.
  bool saw_random_padding = false;
};

Judgement judge(const Buffer& buffer, const Scene& scene, Program& program,
                const Instrumenter& instrumenter, Poison& poison);

}  // namespace padlens
