#include "verbs/leaks/watcher/sink_frames.h"

#include <fmt/format.h>

#include "target/call_stack.h"

namespace padlens {

std::vector<Frame> frames_at_sink(const protocol::BufferAtSink& sink, Program& program,
                                  Memory& memory) {
  Frame innermost{.pc = sink.registers.pc,
                  .registers = {{protocol::kStackPointer, sink.registers.stack_pointer}},
                  .was_interrupted = true};
  for (size_t i = 0; i < protocol::kSavedRegisters.size(); ++i)
    innermost.registers[protocol::kSavedRegisters.at(i)] = sink.registers.saved.at(i);
  CallStack stack(program, memory, *architecture_named(protocol::kTriple), std::move(innermost));

  constexpr size_t kMostRuntimeFrames = 16;
  std::vector<Frame> frames;
  for (size_t index = 0; frames.size() < protocol::kMostFrames && stack.frame(index) != nullptr;
       ++index) {
    const Frame& frame = *stack.frame(index);
    const bool calls_sink = frame.next_pc() == sink.return_address &&
                            frame.register_value(protocol::kStackPointer) == sink.stack_pointer;
    if (calls_sink || !frames.empty()) frames.push_back(frame);
    if (frames.empty() && index == kMostRuntimeFrames) break;
  }
  return frames;
}

std::vector<CallSite> calls_at(const Module& module, uint64_t pc) {
  const std::string file = std::filesystem::path(module.image.path).filename();
  std::vector<CallSite> calls;
  // A system library's debug info would take longer to inflate than the whole run.
  const bool is_system = module.is_system();
  if (!is_system && module.has_types()) {
    for (const auto& [name, place] : module.variables().calls_at(pc))
      calls.emplace_back(demangled(name), place, is_system_path(place.file));
  }
  if (calls.empty())
    calls.emplace_back(is_system ? file : fmt::format("{}+{:#x}", file, pc), SourceLine(),
                       is_system);
  // What follows a dot marks a copy or a part that the compiler made.
  if (const Symbol* symbol = is_system ? nullptr : module.file().symbol_at(pc))
    calls.back().function = demangled(symbol->name.substr(0, symbol->name.find('.')));
  return calls;
}

bool find_way_out(const Module& module, uint64_t pc, protocol::PathStep& step) {
  const CallFrames& table = module.call_frames();
  const std::optional<FrameRule> rule = table.frame_rule(pc);
  const auto take = [](std::optional<int64_t> offset, int32_t& field) {
    field = static_cast<int32_t>(offset.value_or(0));
    return offset == field;
  };
  if (!rule) return false;
  step.is_from_frame_pointer = rule->cfa_register == protocol::kFramePointer;
  return (step.is_from_frame_pointer || rule->cfa_register == protocol::kStackPointer) &&
         take(rule->cfa_offset, step.cfa_offset) &&
         take(table.saved_register_offset(pc, protocol::kFramePointer),
              step.frame_pointer_offset) &&
         take(table.saved_register_offset(pc, protocol::kReturnColumn), step.return_offset);
}

protocol::Path path_through(Program& program, std::span<const Frame> frames, size_t depth) {
  protocol::Path path{};
  for (const Frame& frame : frames.first(std::min(depth, frames.size()))) {
    protocol::PathStep& step = path.steps.at(path.depth++);
    step.return_address = frame.next_pc();
    const Module* module = program.module_at(frame.pc);
    if (module == nullptr || !find_way_out(*module, frame.pc - module->bias.value_or(0), step))
      break;
  }
  return path;
}

}  // namespace padlens
