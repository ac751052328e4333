// Runs DWARF expressions: the small programs for a stack machine that say where a value is.
//
// A simple one gives an address, a register or the value itself. An optimised struct may instead
// be described piece by piece, as in "8 bytes in rbx, then 4 that are gone, then 4 in the frame".
// Whatever needs an unknown register, unreadable memory or an operation that is not implemented
// here comes out as missing, never as a guess.
#pragma once

#include <elfutils/libdw.h>

#include "sources/frame.h"
#include "support/text.h"

namespace padlens {

using DwarfExpression = std::span<const Dwarf_Op>;

struct LocationPiece {
  enum class Kind : uint8_t { kMissing, kMemory, kThreadLocal, kRegister, kNumber, kBytes };

  Kind kind = Kind::kMissing;
  // The address, the offset in a thread's block, the register's number, or the value.
  uint64_t number = 0;
  ByteView bytes;
  Bits size;    // Zero if this is the whole value.
  Bits offset;  // Of the piece, in its register or its memory.
  // The compiler gave it no location at all, so it is missing whatever the registers hold.
  bool is_optimised_out = false;
};

struct ExpressionContext {
  const FrameContext& frame;
  const Target& target;
  std::optional<uint64_t> frame_base;
  // The attribute that the expression is from. Call frame information has none.
  Dwarf_Attribute* attribute = nullptr;
};

std::vector<LocationPiece> evaluate_location(DwarfExpression expression,
                                             const ExpressionContext& context);
// For an expression that computes a number or an address. A register stands for its content.
std::optional<uint64_t> evaluate_number(DwarfExpression expression,
                                        const ExpressionContext& context);
// The number of `size` bytes that is stored where a piece says.
std::optional<uint64_t> number_at(const LocationPiece& piece, uint64_t size,
                                  const ExpressionContext& context);
// The register that an expression names, if that is all that it does.
std::optional<unsigned> register_named_by(DwarfExpression expression);

}  // namespace padlens
