#include "target/arch/x86_64/flow_step.h"

#include "target/arch/x86_64/instruction.h"

namespace padlens::x86_64 {
namespace {

// By the register's number in an instruction.
constexpr std::array<unsigned, 16> kDwarfNumbers = {0, 2, 1,  3,  7,  6,  4,  5,
                                                    8, 9, 10, 11, 12, 13, 14, 15};

// `state.pc` is already that of the next instruction.
void change_values(const Instruction& instruction, FlowState& state) {
  const auto value_of = [&](ZydisRegister named) -> uint64_t {
    if (named == ZYDIS_REGISTER_RIP) return state.pc;
    const std::optional<X86Register> general = general_register(named);
    return general ? state.registers[kDwarfNumbers.at(*general)] : 0;
  };
  // An index is left out: any element of an array has the type of the first.
  const auto address_of = [&](const ZydisDecodedOperand& operand) {
    return value_of(operand.mem.base) + operand.mem.disp.value;
  };
  const Instruction::Operands operands = instruction.operands();
  const ZydisDecodedOperand& to = operands.all[0];
  const ZydisDecodedOperand& from = operands.all[1];
  const bool is_lea = instruction.is(ZYDIS_MNEMONIC_LEA);
  const bool moves_word = (is_lea || instruction.is(ZYDIS_MNEMONIC_MOV)) &&
                          instruction.operand_width == 64 &&
                          from.type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (moves_word) {
    const uint64_t value = from.type == ZYDIS_OPERAND_TYPE_REGISTER ? value_of(from.reg.value)
                           : is_lea ? address_of(from)
                                    : state.word_at(address_of(from));
    if (to.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      state.stored[address_of(to)] = value;
    } else if (const std::optional<X86Register> general = general_register(to.reg.value)) {
      state.registers[kDwarfNumbers.at(*general)] = value;
    }
  } else if (instruction.is(ZYDIS_MNEMONIC_CALL)) {
    for (const X86Register lost : {kRax, kRcx, kRdx, kRsi, kRdi, kR8, kR9, kR10, kR11})
      state.forget(kDwarfNumbers.at(lost));
  } else {
    for (const X86Register lost : instruction.written_registers())
      state.forget(kDwarfNumbers.at(lost));
  }
}

}  // namespace

std::optional<FlowStep> carry_out(ByteView code, FlowState& state) {
  const std::optional<Instruction> instruction = Instruction::decode(code);
  if (!instruction) return std::nullopt;
  state.pc += instruction->length;
  change_values(*instruction, state);
  FlowStep step{.returns = instruction->is(ZYDIS_MNEMONIC_RET)};
  step.goes_on = !step.returns && !instruction->is(ZYDIS_MNEMONIC_JMP);
  if (instruction->is_jump() && instruction->raw.imm[0].is_relative != 0)
    step.target = state.pc + *instruction->relative_target();
  return step;
}

}  // namespace padlens::x86_64
