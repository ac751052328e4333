#include "target/arch/aarch64/instruction.h"

#include <bit>
#include <cstring>

namespace padlens::aarch64 {
namespace {

Register or_zero(uint32_t number) { return number == 31 ? kZero : number; }

// The constant of a logical instruction is a run of ones, which is rotated and then repeated.
uint64_t bit_pattern(Instruction instruction) {
  const uint32_t sizes = instruction.field(10, 6);
  const unsigned period = std::bit_floor(instruction.field(22, 1) << 6 | (~sizes & 63) | 1);
  uint64_t pattern = 0;
  for (unsigned bit = 0; bit < 64; ++bit)
    pattern |= uint64_t{(bit + instruction.field(16, 6)) % period <= sizes % period} << bit;
  return pattern;
}

}  // namespace

Instruction Instruction::at(ByteView code, size_t offset) {
  Instruction instruction;
  std::memcpy(&instruction.word, &code[offset], kInstructionSize);
  return instruction;
}

std::optional<Arithmetic> Instruction::arithmetic() const {
  using enum Arithmetic::Kind;
  const bool subtracts = field(30, 1) != 0;
  const bool sets_flags = field(29, 1) != 0;
  const Register to = field(0, 5);
  const Register from = field(5, 5);
  const Register other = or_zero(field(16, 5));
  const Arithmetic::Kind on_registers = subtracts ? kSubtractRegister : kAddRegister;
  if (is(0x9f800000, 0x91000000)) {  // add or sub, with a constant
    const int64_t constant = int64_t{field(10, 12)} << (12 * field(22, 1));
    return Arithmetic{kAddConstant, sets_flags ? or_zero(to) : to, from,
                      subtracts ? -constant : constant};
  }
  if (is(0x9fe00000, 0x8b200000)) {  // add or sub, with an extended register
    constexpr uint32_t kWholeUnshifted = 0b011'000;
    return Arithmetic{on_registers, sets_flags ? or_zero(to) : to,  from, 0,
                      other,        field(10, 6) == kWholeUnshifted};
  }
  if (is(0x9f200000, 0x8b000000))  // add or sub, with a shifted register
    return Arithmetic{on_registers, or_zero(to), or_zero(from), 0, other, field(10, 6) == 0};
  if (is(0xffe0ffe0, 0xaa0003e0)) return Arithmetic{kAddConstant, or_zero(to), other};  // mov
  if (is(0xff800000, 0x92000000)) return Arithmetic{kMask, to, or_zero(from)};          // and
  return std::nullopt;
}

std::optional<Access> Instruction::access() const {
  using enum Access::Mode;
  Access found{.is_load = field(22, 1) != 0, .is_vector = field(26, 1) != 0, .base = field(5, 5)};
  const auto data_register = [&](unsigned lowest) {
    return found.is_vector ? field(lowest, 5) : or_zero(field(lowest, 5));
  };
  found.first = data_register(0);
  if (is(0x3a000000, 0x28000000)) {  // ldp or stp
    // The rest of the sizes stand for memory tags and unprivileged accesses.
    if (field(30, 2) == 3 || (field(30, 2) == 1 && !found.is_vector && !found.is_load))
      return std::nullopt;
    found.size = 4U << (found.is_vector ? field(30, 2) : field(31, 1));
    found.second = data_register(10);
    found.offset = signed_field(15, 7) * found.size;
    found.mode = std::array{kOffset, kPostIndex, kOffset, kPreIndex}.at(field(23, 2));
    return found;
  }
  if (!is(0x3a000000, 0x38000000)) return std::nullopt;
  found.size = found.is_vector && field(23, 1) != 0 ? 16 : 1U << field(30, 2);
  found.is_load |= !found.is_vector && field(23, 1) != 0;  // It extends the sign.
  if (field(24, 1) != 0) {
    found.offset = int64_t{field(10, 12)} * found.size;
  } else if (field(21, 1) == 0) {
    found.offset = signed_field(12, 9);
    found.mode = std::array{kOffset, kPostIndex, kOffset, kPreIndex}.at(field(10, 2));
  } else if (field(10, 2) == 2) {
    found.mode = kIndexRegister;
  } else {
    return std::nullopt;  // It is atomic, or checks a pointer's signature.
  }
  return found;
}

std::optional<ConstantMove> Instruction::constant_move() const {
  const uint64_t whole = field(31, 1) != 0 ? UINT64_MAX : UINT32_MAX;
  if (is(0x7f8003e0, 0x320003e0) && field(0, 5) != kStackPointer)  // orr, with zero
    return ConstantMove{field(0, 5), bit_pattern(*this) & whole};
  if (!is(0x5f800000, 0x52800000)) return std::nullopt;  // movz or movk
  const unsigned shift = 16 * field(21, 2);
  return ConstantMove{or_zero(field(0, 5)), uint64_t{field(5, 16)} << shift,
                      field(29, 1) != 0 ? whole & ~(uint64_t{0xffff} << shift) : 0};
}

unsigned Instruction::jump_width() const {
  if (is_plain_jump()) return 26;
  if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) return 19;  // b.cond, cbz, cbnz
  if (is(0x7e000000, 0x36000000)) return 14;                                // tbz, tbnz
  return is(0x7e000000, 0x74000000) ? 9 : 0;  // It compares two values, and branches.
}

std::optional<int64_t> Instruction::jump_distance() const {
  if (jump_width() == 0) return std::nullopt;
  return signed_field(is_plain_jump() ? 0 : 5, jump_width()) * kInstructionSize;
}

std::optional<int64_t> Instruction::literal_distance() const {
  if (!is(0x3b000000, 0x18000000)) return std::nullopt;
  return signed_field(5, 19) * kInstructionSize;
}

std::optional<uint64_t> Instruction::formed_address(uint64_t pc) const {
  if (!is(0x1f000000, 0x10000000)) return std::nullopt;
  const auto distance = static_cast<uint64_t>((signed_field(5, 19) * 4) + field(29, 2));
  return field(31, 1) != 0 ? ((pc >> 12) + distance) << 12 : pc + distance;
}

bool Instruction::may_write(Register wanted) const {
  if (const std::optional<Arithmetic> known = arithmetic()) return known->to == wanted;
  if (const std::optional<Access> known = access()) {
    return (known->moves_base() && known->base == wanted) ||
           (known->is_load && !known->is_vector &&
            (known->first == wanted || known->second == wanted));
  }
  if (wanted == kStackPointer) {
    const bool adds_vector_lengths = is(0xffe0f01f, 0x0420501f);
    const bool sets_bits = is(0x1f80001f, 0x1200001f) && field(29, 2) != 3;
    const bool adds_to_half = is(0xbf80001f, 0x1100001f) || is(0xbfe0001f, 0x0b20001f);
    const bool moves_past_vectors = is(0xbe8003e0, 0x0c8003e0);
    const bool moves_past_tags = is(0xff2007e0, 0xd92007e0) || is(0xfec003e0, 0x688003e0);
    return adds_vector_lengths || sets_bits || adds_to_half || moves_past_vectors ||
           moves_past_tags;
  }
  if (is_hint()) return wanted == kLinkRegister || wanted == 17;
  if (is_control()) return is(0xffe00000, 0xd5200000) && field(0, 5) == wanted;  // mrs
  // The rarer kinds of access may write any register that they name, and the one after it.
  const auto names = [&](unsigned lowest) { return wanted - field(lowest, 5) <= 1; };
  return field(0, 5) == wanted ||
         (uses_memory() && (names(0) || names(5) || names(10) || names(16)));
}

}  // namespace padlens::aarch64
