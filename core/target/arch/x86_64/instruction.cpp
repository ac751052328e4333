#include "target/arch/x86_64/instruction.h"

#include <algorithm>

namespace padlens::x86_64 {
namespace {

const ZydisDecoder& decoder() {
  static const ZydisDecoder made = [] {
    ZydisDecoder fresh;
    ZydisDecoderInit(&fresh, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return fresh;
  }();
  return made;
}

}  // namespace

std::optional<X86Register> general_register(ZydisRegister named) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, named);
  if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64) return std::nullopt;
  return static_cast<X86Register>(ZydisRegisterGetId(whole));
}

std::optional<Instruction> Instruction::decode(ByteView code) {
  std::optional<Instruction> instruction(std::in_place, ForDecoder());
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &instruction->context_, code.data(),
                                                  code.size(), &*instruction)))
    instruction.reset();
  return instruction;
}

Instruction::Operands Instruction::operands() const {
  Operands found;
  found.count = operand_count;
  ZydisDecoderDecodeOperands(&decoder(), &context_, this, found.all.data(), operand_count);
  return found;
}

std::vector<X86Register> Instruction::written_registers() const {
  std::vector<X86Register> registers;
  for (const ZydisDecodedOperand& operand : operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !is_written(operand)) continue;
    if (const auto whole = general_register(operand.reg.value)) registers.push_back(*whole);
  }
  return registers;
}

bool Instruction::falls_through() const {
  switch (meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
      return false;
    default:
      return !is(ZYDIS_MNEMONIC_UD2) && !is(ZYDIS_MNEMONIC_HLT);
  }
}

std::optional<int64_t> Instruction::relative_target() const {
  if ((attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) return std::nullopt;
  return raw.imm[0].is_relative != 0 ? raw.imm[0].value.s : raw.disp.value;
}

std::optional<StackOperand> Instruction::stack_operand() const {
  if (!has_modrm() || raw.modrm.mod == 3 || is(ZYDIS_MNEMONIC_NOP)) return std::nullopt;
  const bool has_sib = raw.modrm.rm == kRsp;
  const auto base = static_cast<X86Register>(has_sib ? raw.sib.base : raw.modrm.rm);
  if (base != kRsp && (base != kRbp || raw.modrm.mod == 0)) return std::nullopt;
  if (encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
    if (raw.rex.B != 0) return std::nullopt;
    return StackOperand{.base = base,
                        .displacement = raw.disp.value,
                        .has_index = has_sib && (raw.sib.index != kRsp || raw.rex.X != 0)};
  }
  // Vector instructions keep the fourth bit of a register elsewhere, and scale the displacement.
  for (const ZydisDecodedOperand& operand : operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && general_register(operand.mem.base) == base) {
      return StackOperand{.base = base,
                          .displacement = operand.mem.disp.value,
                          .has_index = operand.mem.index != ZYDIS_REGISTER_NONE};
    }
  }
  return std::nullopt;
}

bool Instruction::is_on_registers(uint8_t code) const {
  return opcode == code && opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && raw.modrm.mod == 3 &&
         raw.rex.W != 0;
}

bool Instruction::has_constant_for(X86Register target) const {
  return (is_on_registers(0x81) || is_on_registers(0x83)) && modrm_rm() == target;
}

std::optional<RegisterCopy> Instruction::register_copy() const {
  if (is_on_registers(0x89)) return RegisterCopy{.to = modrm_rm(), .from = modrm_reg()};
  if (is_on_registers(0x8b)) return RegisterCopy{.to = modrm_reg(), .from = modrm_rm()};
  return std::nullopt;
}

std::optional<int64_t> Instruction::constant_added_to(X86Register target) const {
  if (has_constant_for(target) && is(ZYDIS_MNEMONIC_ADD)) return raw.imm[0].value.s;
  if (has_constant_for(target) && is(ZYDIS_MNEMONIC_SUB)) return -raw.imm[0].value.s;
  if (!is(ZYDIS_MNEMONIC_LEA) || raw.rex.W == 0 || modrm_reg() != target) return std::nullopt;
  const std::optional<StackOperand> operand = stack_operand();
  if (!operand || operand->base != target || operand->has_index) return std::nullopt;
  return operand->displacement;
}

std::optional<X86Register> Instruction::register_taken_from(X86Register target) const {
  if (is_on_registers(0x29) && modrm_rm() == target) return modrm_reg();
  if (is_on_registers(0x2b) && modrm_reg() == target) return modrm_rm();
  return std::nullopt;
}

uint64_t Instruction::alignment_given_to(X86Register target) const {
  const bool aligns = has_constant_for(target) && is(ZYDIS_MNEMONIC_AND);
  return aligns ? std::max<int64_t>(-raw.imm[0].value.s, 0) : 0;
}

std::optional<X86Register> Instruction::loads_global_into() const {
  constexpr std::array kLoads = {ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_MOVSX,
                                 ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_LEA};
  if (!relative_target() || std::ranges::count(kLoads, mnemonic) == 0) return std::nullopt;
  const Operands both = operands();
  // A shorter result would keep the rest of its register.
  if (both.all[0].type != ZYDIS_OPERAND_TYPE_REGISTER || both.all[0].size < 32 ||
      both.all[1].mem.base != ZYDIS_REGISTER_RIP || both.all[1].mem.segment != ZYDIS_REGISTER_DS)
    return std::nullopt;
  return general_register(both.all[0].reg.value);
}

bool Instruction::is_push_of(X86Register source) const {
  constexpr uint8_t kPushRax = 0x50;
  return is(ZYDIS_MNEMONIC_PUSH) && opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
         opcode == kPushRax + (source & 7) && raw.rex.B == source >> 3;
}

}  // namespace padlens::x86_64
