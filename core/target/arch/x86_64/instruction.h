// What the search for safe patches asks of one x86-64 instruction. Zydis does the decoding.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <optional>
#include <vector>

#include "support/text.h"

namespace padlens::x86_64 {

constexpr uint8_t kBreakpoint = 0xcc;

// Registers by their number in an instruction's encoding, which is not DWARF's.
enum X86Register : uint8_t { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11 };
// Of the 64-bit register that this one is part of. Nothing if it is not a general one.
std::optional<X86Register> general_register(ZydisRegister named);

inline bool is_written(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

// A memory operand that is based on rsp or rbp.
struct StackOperand {
  X86Register base;
  int64_t displacement;
  bool has_index;
};

struct RegisterCopy {
  X86Register to;
  X86Register from;

  bool operator==(const RegisterCopy&) const = default;
};

class Instruction : public ZydisDecodedInstruction {
 public:
  // Leaves it unset, as the decoder clears it anyway.
  struct ForDecoder {};
  explicit Instruction(ForDecoder /*tag*/) {}

  // Nothing if `code` does not start with a whole, valid instruction.
  static std::optional<Instruction> decode(ByteView code);

  struct Operands {
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
    size_t count;

    auto begin() const { return all.begin(); }
    auto end() const { return all.begin() + count; }
  };
  // With the implicit ones. This doubles the cost of decoding, so most questions do without it.
  Operands operands() const;
  std::vector<X86Register> written_registers() const;

  bool is(ZydisMnemonic wanted) const { return mnemonic == wanted; }
  bool is_jump() const { return is(ZYDIS_MNEMONIC_JMP) || is_conditional_jump(); }
  bool is_conditional_jump() const { return meta.category == ZYDIS_CATEGORY_COND_BR; }
  // Whether control always goes on to the next instruction, with no other code run in between.
  bool falls_through() const;
  // Of a direct branch or a rip-relative operand, from the end of the instruction.
  std::optional<int64_t> relative_target() const;
  std::optional<StackOperand> stack_operand() const;

  // For `mov` from one whole register to another.
  std::optional<RegisterCopy> register_copy() const;
  // What `add`, `sub` or `lea` adds to a whole register, if that is a constant.
  std::optional<int64_t> constant_added_to(X86Register target) const;
  // The register that `sub` takes from a whole register.
  std::optional<X86Register> register_taken_from(X86Register target) const;
  // The alignment that `and` with a constant gives a whole register, or zero.
  uint64_t alignment_given_to(X86Register target) const;
  // The register that it fills from a global, or with one's address, if that is all it does.
  std::optional<X86Register> loads_global_into() const;
  bool is_push_of(X86Register source) const;

 private:
  bool has_modrm() const { return (attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0; }
  // Whether it is `code` on whole registers, with no memory operand.
  bool is_on_registers(uint8_t code) const;
  X86Register modrm_reg() const { return static_cast<X86Register>(raw.modrm.reg | raw.rex.R << 3); }
  X86Register modrm_rm() const { return static_cast<X86Register>(raw.modrm.rm | raw.rex.B << 3); }
  bool has_constant_for(X86Register target) const;

  ZydisDecoderContext context_;
};

}  // namespace padlens::x86_64
