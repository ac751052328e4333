#include "target/arch/x86_64/result_flow.h"

#include <deque>
#include <set>

#include "support/hash.h"
#include "target/arch/x86_64/instruction.h"

namespace padlens {
namespace {

// By the register's number in an instruction.
constexpr std::array<unsigned, 16> kDwarfNumbers = {0, 2, 1,  3,  7,  6,  4,  5,
                                                    8, 9, 10, 11, 12, 13, 14, 15};

// Far from every other, so that an offset from it stays its own.
uint64_t made_up(uint64_t first, uint64_t second) {
  return (mix(first, second) | 1ULL << 63) >> 24 << 24;
}

void forget(FlowState& state, X86Register lost) {
  state.registers[kDwarfNumbers.at(lost)] = made_up(state.pc, lost);
}

// `state.pc` is already that of the next instruction.
void carry_out(const Instruction& instruction, FlowState& state) {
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
      forget(state, lost);
  } else {
    for (const X86Register lost : instruction.written_registers()) forget(state, lost);
  }
}

}  // namespace

uint64_t FlowState::word_at(uint64_t address) const {
  const auto found = stored.find(address);
  return found != stored.end() ? found->second : made_up(address, 0);
}

void follow_result(uint64_t pc, const Registers& registers,
                   const std::function<ByteView(uint64_t)>& code_at,
                   const std::function<void(const FlowState&)>& visit) {
  constexpr size_t kMostInstructions = 48;
  std::deque<FlowState> waiting = {{.pc = pc, .registers = registers}};
  for (const unsigned number : kDwarfNumbers)
    waiting.front().registers.try_emplace(number, made_up(0, number));
  waiting.front().registers[0] = FlowState::kResult;
  for (std::set<uint64_t> seen; !waiting.empty() && seen.size() < kMostInstructions;
       waiting.pop_front()) {
    FlowState& state = waiting.front();
    const std::optional<Instruction> instruction = Instruction::decode(code_at(state.pc));
    if (!instruction || !seen.insert(state.pc).second) continue;
    const bool returns = instruction->is(ZYDIS_MNEMONIC_RET);
    state.is_returning = returns && state.registers[0] == FlowState::kResult;
    visit(state);
    state.pc += instruction->length;
    carry_out(*instruction, state);
    if (!returns && !instruction->is(ZYDIS_MNEMONIC_JMP)) waiting.push_back(state);
    if (instruction->is_jump() && instruction->raw.imm[0].is_relative != 0) {
      state.pc += *instruction->relative_target();
      waiting.push_back(state);
    }
  }
}

}  // namespace padlens
