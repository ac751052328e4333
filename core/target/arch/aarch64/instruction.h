// What the hooks ask of one AArch64 instruction. Each is one word, and the few forms that matter
// here are told by a mask, as the Arm Architecture Reference Manual's index of encodings gives it.
#pragma once

#include <optional>

#include "support/text.h"

namespace padlens::aarch64 {

constexpr unsigned kInstructionSize = 4;

// x0 to x30 have their own numbers, which are DWARF's too.
using Register = unsigned;
constexpr Register kFramePointer = 29;
constexpr Register kLinkRegister = 30;
constexpr Register kStackPointer = 31;
// An instruction has the number 31 for this too, and its form says which is meant.
constexpr Register kZero = 32;

// to = from + constant, to = from - other, and so on. All are on 64 bits.
struct Arithmetic {
  enum class Kind : uint8_t { kAddConstant, kAddRegister, kSubtractRegister, kMask };

  Kind kind = Kind::kAddConstant;
  Register to = kZero;
  Register from = kZero;
  int64_t constant = 0;
  Register other = kZero;
  bool is_other_as_it_is = true;  // Neither shifted nor extended.
};

// A load or a store of one register, or of two that lie side by side.
struct Access {
  enum class Mode : uint8_t { kOffset, kPreIndex, kPostIndex, kIndexRegister };

  bool is_load = false;
  bool is_vector = false;
  unsigned size = 0;  // Of each register, in bytes.
  Register first = kZero;
  std::optional<Register> second;
  Register base = kZero;
  int64_t offset = 0;
  Mode mode = Mode::kOffset;

  bool moves_base() const { return mode == Mode::kPreIndex || mode == Mode::kPostIndex; }
};

// Sets a register to a constant, or only sixteen of its bits.
struct ConstantMove {
  Register to = kZero;
  uint64_t value = 0;
  uint64_t kept_bits = 0;
};

struct Instruction {
  uint32_t word = 0;

  // `code` has at least kInstructionSize bytes from `offset` on.
  static Instruction at(ByteView code, size_t offset = 0);

  bool is(uint32_t mask, uint32_t bits) const { return (word & mask) == bits; }
  uint32_t field(unsigned lowest, unsigned width) const {
    return word >> lowest & ((1U << width) - 1);
  }
  int64_t signed_field(unsigned lowest, unsigned width) const {
    return static_cast<int32_t>(word << (32 - lowest - width)) >> (32 - width);
  }

  // A copy of a register is the addition of zero.
  std::optional<Arithmetic> arithmetic() const;
  std::optional<Access> access() const;
  std::optional<ConstantMove> constant_move() const;

  // With those of vectors by scalable length, and the atomic ones.
  bool uses_memory() const { return is(0x0a000000, 0x08000000) || is(0x9e000000, 0x84000000); }
  // Among these are `nop`, the landing pads of branch protection, and the signing of x30.
  bool is_hint() const { return is(0xfffff01f, 0xd503201f); }
  bool is_breakpoint() const { return is(0xffe0001f, 0xd4200000); }
  bool is_call() const { return is(0xfc000000, 0x94000000) || is(0xfeff0000, 0xd63f0000); }
  bool is_return() const { return is(0xffff0000, 0xd65f0000); }
  bool is_indirect_jump() const { return is(0xfeff0000, 0xd61f0000); }
  bool is_plain_jump() const { return is(0xfc000000, 0x14000000); }
  // Whether control may come to the next instruction, at once or after a call.
  bool goes_on() const {
    return !is_plain_jump() && !is_return() && !is_indirect_jump() && !is_breakpoint();
  }
  // Branches, calls, traps and system registers.
  bool is_control() const { return is(0x1c000000, 0x14000000); }
  // The width of a direct jump's distance in words, which starts at bit 5 unless it is plain.
  unsigned jump_width() const;
  // From this instruction, to where it may jump.
  std::optional<int64_t> jump_distance() const;
  // From this instruction, to the constant that it loads.
  std::optional<int64_t> literal_distance() const;
  // What `adr` or `adrp` puts in its register, if the instruction lies at `pc`.
  std::optional<uint64_t> formed_address(uint64_t pc) const;

  // It may be true of a register that is not written, but is never false of one that is. A call
  // writes more. Of the stack pointer it is exact.
  bool may_write(Register wanted) const;
};

}  // namespace padlens::aarch64
