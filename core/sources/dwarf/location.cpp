#include "sources/dwarf/location.h"

#include <cstring>

#include "sources/dwarf/attributes.h"
#include "support/limits.h"

namespace padlens {
namespace {

// The bytes that a piece is cut from, as far as they can be had.
std::vector<uint8_t> bytes_behind(const LocationPiece& piece, uint64_t count,
                                  const ExpressionContext& context) {
  if (piece.kind == LocationPiece::Kind::kBytes) return {piece.bytes.begin(), piece.bytes.end()};
  std::vector<uint8_t> bytes(count);
  if (piece.kind == LocationPiece::Kind::kMemory) {
    bytes.resize(context.frame.read ? context.frame.read(piece.number, bytes) : 0);
    return bytes;
  }
  const auto& wide = context.frame.frame.wide_registers;
  if (piece.kind == LocationPiece::Kind::kRegister && wide.contains(piece.number))
    return wide.at(piece.number);
  const std::optional<uint64_t> number = number_at(piece, count, context);
  if (!number || count > sizeof *number) return {};
  write_unsigned(bytes, *number, context.target.order);
  return bytes;
}

void copy_piece(const LocationPiece& piece, BitRange place, const ExpressionContext& context,
                Block& content) {
  const ByteOrder order = context.target.order;
  const std::vector<uint8_t> source =
      bytes_behind(piece, (piece.offset + place.size).ceil_bytes(), context);
  for (Bits bit; bit < place.size && piece.offset + bit < Bits::of_bytes(source.size());
       bit += Bits(1)) {
    const BitRange from{piece.offset + bit, Bits(1)};
    const BitRange to{place.offset + bit, Bits(1)};
    const uint8_t mask = bits_in_byte(to, to.first_byte(), order);
    if ((source[from.first_byte()] & bits_in_byte(from, from.first_byte(), order)) != 0)
      content.bytes[to.first_byte()] |= mask;
    content.missing[to.first_byte()] &= ~mask;
  }
}

void assemble(std::span<const LocationPiece> pieces, const ExpressionContext& context,
              Variable& variable) {
  const Bits whole = variable.type->bits();
  // No compiler keeps so large a value anywhere but at one address.
  const bool is_small = variable.type->size <= limits::kMaskBytes;
  if (is_small)
    variable.content = {std::vector<uint8_t>(variable.type->size), Mask(variable.type->size, 0xff)};
  Bits at;
  for (const LocationPiece& piece : pieces) {
    const BitRange place{at, std::min(piece.size.is_zero() ? whole : piece.size, whole - at)};
    if (piece.is_optimised_out) variable.optimised_out.push_back(place);
    if (is_small && piece.offset < Bits::of_bytes(limits::kMaskBytes))
      copy_piece(piece, place, context, variable.content);
    at = place.end();
  }
  if (at < whole) variable.optimised_out.push_back(BitRange::between(at, whole));
}

// The compiler has worked the value out, and has given it no storage.
void read_constant(Dwarf_Die& die, const ExpressionContext& context, Variable& variable) {
  Dwarf_Attribute constant;
  Dwarf_Block block;
  if (find_attribute(die, DW_AT_const_value, constant) == nullptr) return;
  LocationPiece piece{.kind = LocationPiece::Kind::kBytes};
  if (dwarf_formblock(&constant, &block) == 0) {
    piece.bytes = {block.data, block.length};
  } else if (const std::optional<uint64_t> number = number_of(&constant)) {
    piece = {.kind = LocationPiece::Kind::kNumber, .number = *number};
  } else if (const char* text = dwarf_formstring(&constant)) {
    piece.bytes = {reinterpret_cast<const uint8_t*>(text), std::strlen(text) + 1};
  }
  assemble({&piece, 1}, context, variable);
}

// A bound is a constant, an expression, or a reference to a variable that the compiler made up.
std::optional<uint64_t> bound_of(Dwarf_Die& subrange, unsigned name, ExpressionContext context) {
  Dwarf_Attribute bound;
  if (dwarf_attr(&subrange, name, &bound) == nullptr) return std::nullopt;
  if (const std::optional<uint64_t> constant = number_of(&bound)) return constant;
  context.attribute = &bound;
  std::optional<Dwarf_Die> holder = die_of(&bound);
  if (!holder) return evaluate_number(expression_of(&bound), context);
  const DwarfExpression location =
      expression_at(dwarf_attr(&*holder, DW_AT_location, &bound), context.frame.file_pc());
  return number_at(evaluate_location(location, context).front(), context.target.pointer_size,
                   context);
}

std::vector<uint64_t> lengths_of(Dwarf_Die& variable, const ExpressionContext& context) {
  std::vector<uint64_t> lengths;
  bool are_known = true;
  std::optional<Dwarf_Die> type = die_of(variable, DW_AT_type);
  for (unsigned depth = 0; type && depth < limits::kTypeNesting;
       ++depth, type = die_of(*type, DW_AT_type)) {
    type = peeled(*type);
    if (tag_of(*type) != DW_TAG_array_type) break;
    for_each_child(*type, [&](Dwarf_Die& subrange) {
      const std::optional<uint64_t> upper = bound_of(subrange, DW_AT_upper_bound, context);
      const std::optional<uint64_t> count =
          upper ? *upper + 1 : bound_of(subrange, DW_AT_count, context);
      are_known &= count.has_value();
      lengths.push_back(count.value_or(0));
    });
  }
  return are_known ? lengths : std::vector<uint64_t>();
}

}  // namespace

DwarfExpression expression_at(Dwarf_Attribute* attribute, uint64_t pc) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (attribute == nullptr || dwarf_getlocation_addr(attribute, pc, &operations, &count, 1) != 1)
    return {};
  return {operations, count};
}

std::optional<uint64_t> frame_base_of(Dwarf_Die& function, const FrameContext& frame,
                                      const Target& target) {
  Dwarf_Attribute base;
  return evaluate_number(
      expression_at(dwarf_attr(&function, DW_AT_frame_base, &base), frame.file_pc()),
      {.frame = frame, .target = target, .attribute = &base});
}

void locate(Dwarf_Die& die, ExpressionContext context, Variable& variable) {
  Dwarf_Attribute location;
  context.attribute = dwarf_attr(&die, DW_AT_location, &location);
  const DwarfExpression expression = expression_at(context.attribute, context.frame.file_pc());
  if (expression.empty()) {
    if (variable.type != nullptr) read_constant(die, context, variable);
    return;
  }
  const std::vector<LocationPiece> pieces = evaluate_location(expression, context);
  const LocationPiece& first = pieces.front();
  if (first.size.is_zero() && first.kind == LocationPiece::Kind::kMemory) {
    variable.address = first.number;
  } else if (first.size.is_zero() && first.kind == LocationPiece::Kind::kThreadLocal) {
    variable.thread_offset = first.number;
  } else if (variable.type != nullptr) {
    assemble(pieces, context, variable);
  }
  if (variable.type != nullptr && variable.type->is(Kind::kArray) && variable.type->size == 0)
    variable.lengths = lengths_of(die, context);
}

}  // namespace padlens
