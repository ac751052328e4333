#include "sources/dwarf/call_frames.h"

#include <dwarf.h>

#include <array>
#include <cstdlib>

#include "sources/dwarf/expression.h"

namespace padlens {
namespace {

using FrameState = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

FrameState frame_state_at(const ElfFile& file, uint64_t pc) {
  Dwarf_Frame* state = nullptr;
  for (const auto table : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    if (dwarf_cfi_addrframe(table(file.modules().front(), &bias), pc, &state) == 0) break;
  }
  return {state, &std::free};
}

}  // namespace

std::optional<FrameRule> DwarfCallFrames::frame_rule(uint64_t pc) const {
  const FrameState state = frame_state_at(file_, pc);
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(state.get(), &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
    return std::nullopt;
  return FrameRule{.cfa_register = static_cast<unsigned>(rule->number),
                   .cfa_offset = static_cast<int64_t>(rule->number2)};
}

std::optional<int64_t> DwarfCallFrames::saved_register_offset(uint64_t pc, unsigned number) const {
  const FrameState state = frame_state_at(file_, pc);
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(state.get(), static_cast<int>(number), room.data(), &rule, &count) != 0)
    return std::nullopt;
  if (count == 0 && rule == nullptr) return 0;
  if (count == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst)
    return static_cast<int64_t>(rule[1].number);
  return std::nullopt;
}

std::optional<Caller> DwarfCallFrames::caller_of(const FrameContext& context,
                                                 unsigned register_count) const {
  const FrameState state = frame_state_at(file_, context.file_pc());
  const Target& target = file_.target();
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(state.get(), &rule, &count) != 0) return std::nullopt;
  bool was_interrupted = false;
  const int return_column = dwarf_frame_info(state.get(), nullptr, nullptr, &was_interrupted);
  Frame frame{.pc = context.frame.pc, .registers = context.frame.registers};
  // On x86 that column is the instruction pointer, which the rules of a PLT or a stub read.
  if (const uint16_t machine = file_.layout().machine; machine == EM_X86_64 || machine == EM_386)
    frame.registers[return_column] = context.frame.next_pc();
  const FrameContext with_cfa{.frame = frame, .bias = context.bias, .read = context.read};
  const ExpressionContext machine{.frame = with_cfa, .target = target};
  frame.cfa = evaluate_number({rule, count}, machine);
  if (!frame.cfa) return std::nullopt;

  std::array<Dwarf_Op, 3> room{};
  const auto saved_value = [&](int number) -> std::optional<uint64_t> {
    if (dwarf_frame_register(state.get(), number, room.data(), &rule, &count) != 0 || count == 0)
      return std::nullopt;
    return number_at(evaluate_location({rule, count}, machine).front(), target.pointer_size,
                     machine);
  };

  Caller caller{.cfa = *frame.cfa, .was_interrupted = was_interrupted};
  for (unsigned number = 0; number < register_count; ++number) {
    if (const auto value = saved_value(static_cast<int>(number))) caller.saved[number] = *value;
  }

  caller.return_address = saved_value(return_column);
  // With no rule at all, the return address is still in its register, as in a leaf on AArch64.
  if (count == 0 && rule == nullptr) caller.return_address = frame.register_value(return_column);
  return caller;
}

}  // namespace padlens
