// Decides what the poison in a buffer proves, and whose it is.
//
// Each guess says that objects of some type lie at some place in the buffer, and which poison their
// unwritten bytes would hold. The surest guesses come first.
#pragma once

#include "verbs/leaks/watcher/verdicts.h"

namespace padlens {

BufferVerdict analyse_buffer(const Buffer& buffer, const SinkCall& call);

}  // namespace padlens
