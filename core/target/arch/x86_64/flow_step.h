#pragma once

#include "target/arch/result_flow.h"

namespace padlens::x86_64 {

std::optional<FlowStep> carry_out(ByteView code, FlowState& state);

}  // namespace padlens::x86_64
