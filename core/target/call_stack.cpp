#include "target/call_stack.h"

#include "support/limits.h"

namespace padlens {
namespace {

// A handler may run on a stack of its own, so a step through a signal frame may lead anywhere. This
// bounds the circles that a damaged stack can make.
constexpr unsigned kMostSignalFrames = 1024;

}  // namespace

const Frame* CallStack::frame(size_t index) {
  // One step further than asked, as that step finds the canonical address and the kind of a frame.
  while (!has_ended_ && frames_.size() <= index + 1) step();
  return index < frames_.size() ? &frames_[index] : nullptr;
}

Module* CallStack::module_of(const Frame& frame) {
  Module* module = program_.module_at(frame.pc);
  return module != nullptr && module->mismatch.empty() ? module : nullptr;
}

FrameContext CallStack::context_of(size_t index) {
  const Frame& wanted = *frame(index);
  return {.frame = wanted,
          .bias = *module_of(wanted)->bias,
          .read = [this](uint64_t address,
                         std::span<uint8_t> out) { return memory_.read(address, out); },
          .entry_value = [this, index](unsigned number) { return entry_value(index, number); }};
}

void CallStack::step() {
  Frame& frame = frames_.back();
  const Module* module = module_of(frame);
  std::optional<Frame> caller = caller_of_signal_return(frame);
  if (!caller && module != nullptr) caller = caller_by_rules(frame, *module);
  if (has_ended_) return;
  if (!caller) caller = caller_of_bad_call(frame);
  // A missing module may keep no frame pointers, and its caller's frame would be skipped unseen.
  if (!caller && module != nullptr) caller = caller_by_frame_pointer(frame);

  const auto stack_pointer = [&](const Frame& of) {
    return of.register_value(architecture_.stack_pointer).value_or(0);
  };
  // A function that has made no call need not have moved the stack pointer.
  const bool leads_up =
      caller && (frame.is_signal_frame ? ++signal_frames_ <= kMostSignalFrames
                                       : stack_pointer(*caller) + (frame.was_interrupted ? 1 : 0) >
                                             stack_pointer(frame));
  if (leads_up && frames_.size() < limits::kFrames) {
    frames_.push_back(std::move(*caller));
  } else {
    has_ended_ = is_cut_short_ = true;
  }
}

// A register that a function may overwrite is unknown in its caller.
Frame CallStack::returning_to(uint64_t return_address, const Frame& callee) const {
  Frame caller{.pc = (return_address & architecture_.address_mask) - 1};
  for (const unsigned number : architecture_.preserved) {
    if (const auto value = callee.register_value(number)) caller.registers[number] = *value;
  }
  return caller;
}

std::optional<Frame> CallStack::caller_by_rules(Frame& frame, const Module& module) {
  constexpr unsigned kGeneralRegisters = 32;
  const FrameContext context{.frame = frame,
                             .bias = *module.bias,
                             .read = [this](uint64_t address, std::span<uint8_t> out) {
                               return memory_.read(address, out);
                             }};
  const std::optional<Caller> found = module.call_frames().caller_of(
      context, std::min<unsigned>(architecture_.registers.size(), kGeneralRegisters));
  if (!found) return std::nullopt;
  frame.cfa = found->cfa;
  frame.is_signal_frame = found->was_interrupted;
  std::optional<uint64_t> return_address = found->return_address;
  if (!return_address && frame.was_interrupted && architecture_.link_register)
    return_address = frame.register_value(*architecture_.link_register);
  if (!return_address || (*return_address == 0 && !found->was_interrupted)) {
    has_ended_ = true;
    // The outermost function has no return address. Any other has it on a stack that is missing.
    is_cut_short_ = !memory_.read_word(found->cfa - architecture_.word_size);
    return std::nullopt;
  }
  Frame caller = returning_to(*return_address, frame);
  caller.registers[architecture_.stack_pointer] = found->cfa;
  for (const auto& [number, value] : found->saved) {
    if (found->was_interrupted || number == architecture_.stack_pointer ||
        std::ranges::count(architecture_.preserved, number) > 0)
      caller.registers[number] = value;
  }
  if (found->was_interrupted) {
    caller.pc = *return_address;
    caller.was_interrupted = true;
  }
  return caller;
}

std::optional<Frame> CallStack::caller_of_signal_return(Frame& frame) {
  const auto trampoline =
      std::ranges::find_if(architecture_.signal_returns, [&](const SignalReturn& candidate) {
        return memory_.read_up_to(frame.next_pc(), candidate.code.size()) == candidate.code;
      });
  const std::optional<uint64_t> stack_pointer = frame.register_value(architecture_.stack_pointer);
  if (trampoline == architecture_.signal_returns.end() || !stack_pointer) return std::nullopt;
  frame.is_signal_frame = true;
  const uint64_t start = *stack_pointer + trampoline->registers_offset;
  const size_t word = architecture_.word_size;
  constexpr size_t kLargestSet = 40;
  std::vector<uint8_t> general_set;
  for (const unsigned place : trampoline->saved_order)
    general_set.append_range(memory_.read_up_to(start + (place * word), word));
  if (trampoline->saved_order.empty()) general_set = memory_.read_up_to(start, kLargestSet * word);
  return architecture_.frame_from(general_set, memory_.target().order);
}

bool CallStack::is_code(uint64_t address) {
  const Region* region = memory_.region_at(address);
  if (region != nullptr) return region->is_executable;
  // gcore leaves out the segments of code.
  const std::vector<Region> files = memory_.source().file_mappings();
  return program_.module_at(address) != nullptr || find_by_address(files, address) != nullptr;
}

// After a call to where there is no code, all is still as the call left it.
std::optional<Frame> CallStack::caller_of_bad_call(const Frame& frame) {
  std::optional<uint64_t> stack_pointer = frame.register_value(architecture_.stack_pointer);
  if (!frame.was_interrupted || !stack_pointer || is_code(frame.pc)) return std::nullopt;
  const std::optional<uint64_t> return_address =
      architecture_.link_register ? frame.register_value(*architecture_.link_register)
                                  : memory_.read_word(*stack_pointer);
  if (!return_address || !is_code(*return_address)) return std::nullopt;
  Frame caller = returning_to(*return_address, frame);
  caller.registers[architecture_.stack_pointer] =
      *stack_pointer + (architecture_.link_register ? 0 : architecture_.word_size);
  return caller;
}

// Nothing says where such a function saved the other registers, so they are unknown in its caller.
std::optional<Frame> CallStack::caller_by_frame_pointer(const Frame& frame) {
  const std::optional<uint64_t> record = architecture_.frame_pointer
                                             ? frame.register_value(*architecture_.frame_pointer)
                                             : std::nullopt;
  if (!record) return std::nullopt;
  const uint64_t word = architecture_.word_size;
  const std::optional<uint64_t> outer_record = memory_.read_word(*record);
  const std::optional<uint64_t> return_address = memory_.read_word(*record + word);
  if (!outer_record || !return_address || program_.module_at(*return_address) == nullptr)
    return std::nullopt;
  Frame caller = returning_to(*return_address, Frame());
  caller.registers = {{*architecture_.frame_pointer, *outer_record},
                      {architecture_.stack_pointer, *record + (2 * word)}};
  return caller;
}

}  // namespace padlens
