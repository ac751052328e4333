// Finds the instructions at which a hook is proved to be safe.
//
// The best one is the instruction that lowers rsp: whoever runs it has just been given those bytes,
// unless the function keeps data in the red zone. But a short instruction cannot always take a jump
// (see jump_slots.h), and a leaf allocates its red zone with no instruction at all. Then the search
// walks on, through code that control can enter only at its start, and takes out of the fresh bytes
// each one that is written on the way. It gives up at the first store that it cannot place.
#pragma once

#include "target/arch/x86_64/hook.h"

namespace padlens::x86_64 {

// Returns false if this instruction cannot take a jump, so that the search goes on.
using PlaceHook = std::function<bool(const Hook&)>;

// Each returns whether its hooks cover every path. If not, it may still have placed some.
bool hook_frame(const FunctionCode& code, const FrameSurvey& survey, const PlaceHook& place);
// A thin wrapper may have no instruction but its call or jump. A debugger could not step into one
// that a stub makes, so only the shell may move those.
bool hook_arguments(const FunctionCode& code, const FrameSurvey& survey, InspectArguments at_entry,
                    bool may_move_branches, const PlaceHook& place);

}  // namespace padlens::x86_64
