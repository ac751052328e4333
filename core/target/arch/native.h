// The processor that `leaks` is built for. Its folder offers these, and the rest of `leaks` names
// no processor:
//
//   survey_function    reads a function's code. The result is a FrameSurvey, with its FrameFacts.
//   HookInstaller      puts the hooks of one module into one process.
//   has_jump, remove_jump
//   carry_out          runs one instruction, for follow_result.
//
// The runtime has a folder for the processor too, in runtime/arch.
#pragma once

#ifdef __aarch64__
#include "target/arch/aarch64/flow_step.h"
#include "target/arch/aarch64/hook_installer.h"
namespace padlens {
namespace native = aarch64;
}
#else
#include "target/arch/x86_64/flow_step.h"
#include "target/arch/x86_64/hook_installer.h"
namespace padlens {
namespace native = x86_64;
}
#endif
