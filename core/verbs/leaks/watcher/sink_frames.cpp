#include "verbs/leaks/watcher/sink_frames.h"

#include "target/call_stack.h"

namespace padlens {

std::vector<Frame> frames_at_sink(const protocol::BufferAtSink& sink, Program& program,
                                  Memory& memory) {
  Frame innermost{.pc = sink.registers.pc,
                  .registers = {{protocol::kStackPointer, sink.registers.stack_pointer}},
                  .was_interrupted = true};
  for (size_t i = 0; i < protocol::kSavedRegisters.size(); ++i)
    innermost.registers[protocol::kSavedRegisters.at(i)] = sink.registers.saved.at(i);
  CallStack stack(program, memory, *architecture_named("x86_64"), std::move(innermost));

  constexpr size_t kMostRuntimeFrames = 16;
  std::vector<Frame> frames;
  for (size_t index = 0; frames.size() < protocol::kMostFrames && stack.frame(index) != nullptr;
       ++index) {
    const Frame& frame = *stack.frame(index);
    const bool calls_sink = frame.pc + 1 == sink.return_address &&
                            frame.register_value(protocol::kStackPointer) == sink.stack_pointer;
    if (calls_sink || !frames.empty()) frames.push_back(frame);
    if (frames.empty() && index == kMostRuntimeFrames) break;
  }
  return frames;
}

protocol::Path path_through(Program& program, std::span<const Frame> frames, size_t depth) {
  protocol::Path path{};
  for (const Frame& frame : frames.first(std::min(depth, frames.size()))) {
    protocol::PathStep& step = path.steps.at(path.depth++);
    step.return_address = frame.pc + (frame.was_interrupted ? 0 : 1);
    Module* module = program.module_at(frame.pc);
    if (module == nullptr) break;
    const uint64_t pc = frame.pc - module->bias.value_or(0);
    const std::optional<FrameRule> rule = module->call_frames().frame_rule(pc);
    const std::optional<int64_t> saved_rbp =
        module->call_frames().saved_register_offset(pc, protocol::kFramePointer);
    if (!rule || !saved_rbp) break;
    step.is_from_rbp = rule->cfa_register == protocol::kFramePointer;
    step.cfa_offset = static_cast<int32_t>(rule->cfa_offset);
    step.rbp_offset = static_cast<int16_t>(*saved_rbp);
    if ((!step.is_from_rbp && rule->cfa_register != protocol::kStackPointer) ||
        step.cfa_offset != rule->cfa_offset || step.rbp_offset != *saved_rbp)
      break;
  }
  return path;
}

}  // namespace padlens
