// Finds the frame that a person means by "where it crashed".
//
// That is seldom the innermost one. abort() and a failed assert add libc's frames. A program may
// also catch the signal, print a report and only then end itself, as Redis does. Its handler's
// frames then lie above a signal frame, and the crash lies below it.
#pragma once

#include "target/call_stack.h"
#include "target/process_source.h"

namespace padlens {

// The frame below the outermost signal frame that stands for a crash. Nothing if there is none.
std::optional<size_t> frame_of_handled_crash(CallStack& stack, Memory& memory,
                                             const Architecture& architecture,
                                             std::optional<FatalSignal> fatal_signal);
// The first frame from `start` on that has debug info and is not the runtime's, or else `start`.
size_t first_own_frame(CallStack& stack, size_t start);

}  // namespace padlens
