#include "target/arch/aarch64/flow_step.h"

#include "target/arch/aarch64/instruction.h"

namespace padlens::aarch64 {
namespace {

// An index is left out: any element of an array has the type of the first.
void move_words(const Access& access, FlowState& state) {
  const uint64_t base = state.registers[access.base];
  uint64_t address = base + (access.mode == Access::Mode::kPostIndex ? 0 : access.offset);
  for (const Register data : {access.first, access.second.value_or(kZero)}) {
    if (data != kZero && access.is_load) state.registers[data] = state.word_at(address);
    if (data != kZero && !access.is_load) state.stored[address] = state.registers[data];
    address += access.size;
  }
  if (access.moves_base()) state.registers[access.base] = base + access.offset;
}

void change_values(Instruction instruction, FlowState& state) {
  constexpr Register kLastLostInCall = 18;
  const std::optional<Arithmetic> sum = instruction.arithmetic();
  const std::optional<Access> access = instruction.access();
  if (sum && sum->to != kZero && sum->from != kZero &&
      (sum->kind == Arithmetic::Kind::kAddConstant ||
       (sum->kind == Arithmetic::Kind::kAddRegister &&
        state.registers[sum->from] != FlowState::kResult))) {
    state.registers[sum->to] = state.registers[sum->from] + sum->constant;
  } else if (access && !access->is_vector && access->size == 8) {
    move_words(*access, state);
  } else if (const std::optional<uint64_t> address = instruction.formed_address(state.pc)) {
    state.registers[instruction.field(0, 5)] = *address;
  } else {
    for (Register number = 0; number <= kStackPointer; ++number) {
      if (instruction.may_write(number) || (instruction.is_call() && number <= kLastLostInCall))
        state.forget(number);
    }
  }
}

}  // namespace

std::optional<FlowStep> carry_out(ByteView code, FlowState& state) {
  if (code.size() < kInstructionSize) return std::nullopt;
  const Instruction instruction = Instruction::at(code);
  FlowStep step{.returns = instruction.is_return(), .goes_on = instruction.goes_on()};
  if (const std::optional<int64_t> distance = instruction.jump_distance())
    step.target = state.pc + *distance;
  change_values(instruction, state);
  state.pc += kInstructionSize;
  return step;
}

}  // namespace padlens::aarch64
