// The instructions that stubs are made of. None of them changes the flags.
#pragma once

#include "target/arch/aarch64/instruction.h"

namespace padlens::aarch64::assemble {

constexpr uint32_t low_bits(int64_t value, unsigned width) { return value & ((1U << width) - 1); }

// The constant lies within 4,095 of zero, or is such a number of 4,096s. Each may be the stack
// pointer.
constexpr uint32_t add(Register to, Register from, int64_t constant) {
  const auto size = static_cast<uint32_t>(constant < 0 ? -constant : constant);
  return (constant < 0 ? 0xd1000000 : 0x91000000) |
         (size > 0xfff ? 1U << 22 | size >> 12 << 10 : size << 10) | from << 5 | to;
}
// Only `other` cannot be the stack pointer.
constexpr uint32_t add_register(Register to, Register from, Register other) {
  return 0x8b206000 | other << 16 | from << 5 | to;
}
constexpr uint32_t subtract(Register to, Register from, Register other) {
  return 0xcb206000 | other << 16 | from << 5 | to;
}
constexpr uint32_t low_four_bits(Register to, Register from) { return 0x92400c00 | from << 5 | to; }
// Sets the `place`th sixteen bits. The first clears the rest.
constexpr uint32_t move_wide(Register to, uint16_t value, unsigned place) {
  return (place == 0 ? 0xd2800000 : 0xf2800000) | place << 21 | uint32_t{value} << 5 | to;
}

constexpr uint32_t pair(uint32_t form, Register first, Register second, Register base,
                        int64_t offset) {
  return form | low_bits(offset / 8, 7) << 15 | second << 10 | base << 5 | first;
}
constexpr uint32_t store_pair(Register first, Register second, Register base, int64_t offset) {
  return pair(0xa9000000, first, second, base, offset);
}
constexpr uint32_t load_pair(Register first, Register second, Register base, int64_t offset) {
  return pair(0xa9400000, first, second, base, offset);
}
// These move the stack pointer by `room`, and the pair lies at the bottom of it.
constexpr uint32_t push_pair(Register first, Register second, int64_t room) {
  return pair(0xa9800000, first, second, kStackPointer, -room);
}
constexpr uint32_t pop_pair(Register first, Register second, int64_t room) {
  return pair(0xa8c00000, first, second, kStackPointer, room);
}
// Of the word at the sum of two registers.
constexpr uint32_t load_indexed(Register to, Register base, Register index) {
  return 0xf8606800 | index << 16 | base << 5 | to;
}
constexpr uint32_t store_indexed(Register from, Register base, Register index) {
  return 0xf8206800 | index << 16 | base << 5 | from;
}
constexpr uint32_t store_byte(Register from, Register base) {
  return 0x39000000 | base << 5 | from;
}

// Distances are in bytes, from the instruction itself.
constexpr int64_t kJumpReach = 128 << 20;
constexpr uint32_t jump(int64_t distance) { return 0x14000000 | low_bits(distance / 4, 26); }
constexpr uint32_t call(Register target) { return 0xd63f0000 | target << 5; }
// The distance of each is zero until it is given one.
constexpr uint32_t jump_unless_zero(Register tested) { return 0xb5000000 | tested; }
constexpr uint32_t jump_if_negative(Register tested) { return 0xb7f80000 | tested; }
constexpr uint32_t jump_unless_negative(Register tested) { return 0xb6f80000 | tested; }

inline uint32_t with_distance(Instruction jump, int64_t distance) {
  const unsigned lowest = jump.is_plain_jump() ? 0 : 5;
  return (jump.word & ~(low_bits(-1, jump.jump_width()) << lowest)) |
         low_bits(distance / 4, jump.jump_width()) << lowest;
}

}  // namespace padlens::aarch64::assemble
