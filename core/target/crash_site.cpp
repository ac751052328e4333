#include "target/crash_site.h"

namespace padlens {
namespace {

// A handler's own calls are few, while a stack that has overflowed may have a million frames.
constexpr size_t kFramesSearched = 256;

// Whether the frames from `start` on are those of abort(), up to the first that is the program's.
bool is_in_abort(CallStack& stack, size_t start) {
  constexpr size_t kDeepestInAbort = 6;
  for (size_t index = start; index < start + kDeepestInAbort && stack.frame(index) != nullptr;
       ++index) {
    const Frame& frame = *stack.frame(index);
    const Module* module = stack.module_of(frame);
    if (frame.is_signal_frame) break;
    const Symbol* symbol =
        module != nullptr ? module->file().symbol_at(frame.pc - *module->bias) : nullptr;
    if (symbol != nullptr && is_one_of(demangled(symbol->name), "abort", "__GI_abort")) return true;
  }
  return false;
}

}  // namespace

std::optional<size_t> frame_of_handled_crash(CallStack& stack, Memory& memory,
                                             const Architecture& architecture,
                                             std::optional<FatalSignal> fatal_signal) {
  std::optional<size_t> found;
  for (size_t index = 0; index < kFramesSearched && stack.frame(index + 1) != nullptr; ++index) {
    const Frame& frame = *stack.frame(index);
    if (!frame.is_signal_frame) continue;
    const bool was_fault =
        architecture.is_fault != nullptr &&
        architecture.is_fault(memory, frame.register_value(architecture.stack_pointer).value_or(0));
    // A handler that ends the process with kill or raise passes its signal on. One that aborts may
    // have failed by itself, so that counts only where a fault cannot be told from other signals.
    const bool was_passed_on = fatal_signal && fatal_signal->was_sent &&
                               (architecture.is_fault == nullptr || !is_in_abort(stack, 0));
    if (was_fault || is_in_abort(stack, index + 1) || (was_passed_on && !found)) found = index + 1;
  }
  return found;
}

size_t first_own_frame(CallStack& stack, size_t start) {
  for (size_t index = start; index < start + kFramesSearched && stack.frame(index) != nullptr;
       ++index) {
    const Frame& frame = *stack.frame(index);
    const Module* module = stack.module_of(frame);
    if (module != nullptr && !module->is_runtime() && module->has_types() &&
        module->variables().function_at(frame.pc - *module->bias))
      return index;
  }
  return start;
}

}  // namespace padlens
