#include "target/crash_site.h"

namespace padlens {
namespace {

// A handler's own calls are few, while a stack that has overflowed may have a million frames.
constexpr size_t kFramesSearched = 256;

// Whether one of the few frames from `start` on runs one of these functions of libc.
bool is_in_call_of(CallStack& stack, size_t start,
                   std::initializer_list<std::string_view> functions) {
  constexpr size_t kDeepestInLibc = 6;
  for (size_t index = start; index < start + kDeepestInLibc && stack.frame(index) != nullptr;
       ++index) {
    const Frame& frame = *stack.frame(index);
    const Module* module = stack.module_of(frame);
    if (frame.is_signal_frame) break;
    const Symbol* symbol =
        module != nullptr ? module->file().symbol_at(frame.pc - *module->bias) : nullptr;
    if (symbol != nullptr && std::ranges::contains(functions, demangled(symbol->name))) return true;
  }
  return false;
}

bool is_in_abort(CallStack& stack, size_t start) {
  return is_in_call_of(stack, start, {"abort", "__GI_abort"});
}

// A handler that ends the process with kill or raise passes its signal on. One that aborts may have
// failed by itself, so that counts only where a fault cannot be told from other signals.
bool was_signal_passed_on(CallStack& stack, const Architecture& architecture,
                          const FatalSignal& fatal_signal) {
  if (!fatal_signal.is_described)
    return is_in_abort(stack, 0) || is_in_call_of(stack, 0, {"kill", "raise", "gsignal"});
  return fatal_signal.was_sent && (architecture.is_fault == nullptr || !is_in_abort(stack, 0));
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
    const bool was_passed_on =
        fatal_signal && was_signal_passed_on(stack, architecture, *fatal_signal);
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
