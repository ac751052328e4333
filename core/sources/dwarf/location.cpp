#include "sources/dwarf/location.h"

#include "sources/dwarf/attributes.h"

namespace padlens {
namespace {

using Expression = std::span<const Dwarf_Op>;

std::optional<uint64_t> plus(std::optional<uint64_t> base, uint64_t offset) {
  return base ? std::optional(*base + offset) : std::nullopt;
}

std::optional<uint64_t> register_in(const Frame& frame, unsigned number) {
  const auto found = frame.registers.find(number);
  return found != frame.registers.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<uint64_t> first_value(Dwarf_Attribute& attribute, const Dwarf_Op& operation,
                                    const LocationContext& context) {
  if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31) {
    return plus(register_in(context.frame, operation.atom - DW_OP_breg0), operation.number);
  }
  if (operation.atom == DW_OP_fbreg) return plus(context.frame_base, operation.number);
  if (operation.atom == DW_OP_call_frame_cfa) return context.frame.cfa;
  Dwarf_Addr address = operation.atom == DW_OP_addr ? operation.number : 0;
  Dwarf_Attribute indexed;
  if ((operation.atom == DW_OP_addrx || operation.atom == DW_OP_GNU_addr_index) &&
      dwarf_getlocation_attr(&attribute, &operation, &indexed) == 0) {
    dwarf_formaddr(&indexed, &address);
  }
  // The linker leaves zero for what it dropped.
  return address != 0 ? std::optional(address + context.bias) : std::nullopt;
}

std::vector<BitRange> missing_pieces(Expression expression, Bits size) {
  std::vector<BitRange> missing;
  Bits at;
  bool has_location = false;
  for (const Dwarf_Op& operation : expression) {
    if (operation.atom != DW_OP_piece && operation.atom != DW_OP_bit_piece) {
      has_location = true;
      continue;
    }
    const Bits piece =
        operation.atom == DW_OP_piece ? Bits::of_bytes(operation.number) : Bits(operation.number);
    if (!std::exchange(has_location, false)) missing.push_back({at, piece});
    at += piece;
  }
  if (!has_location && at < size) missing.push_back(BitRange::between(at, size));
  return missing;
}

}  // namespace

void locate(Dwarf_Die& die, unsigned attribute, const LocationContext& context,
            Variable& variable) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_attr(&die, attribute, &location) == nullptr ||
      dwarf_getlocation_addr(&location, context.frame.pc, &operations, &count, 1) != 1 ||
      count == 0) {
    return;
  }
  Expression expression(operations, count);
  if (variable.type != nullptr)
    variable.optimised_out = missing_pieces(expression, variable.type->bits());
  if (count == 1 && expression[0].atom >= DW_OP_reg0 && expression[0].atom <= DW_OP_reg31) {
    variable.value = register_in(context.frame, expression[0].atom - DW_OP_reg0);
    return;
  }
  if (count == 2 && (expression[1].atom == DW_OP_form_tls_address ||
                     expression[1].atom == DW_OP_GNU_push_tls_address)) {
    if (expression[0].atom == DW_OP_const8u) variable.thread_offset = expression[0].number;
    return;
  }
  std::optional<uint64_t> result = first_value(location, expression[0], context);
  for (expression = expression.subspan(1);
       !expression.empty() && expression[0].atom == DW_OP_plus_uconst;
       expression = expression.subspan(1)) {
    result = plus(result, expression[0].number);
  }
  if (expression.empty()) variable.address = result;
  if (expression.size() == 1 && expression[0].atom == DW_OP_deref) variable.address_slot = result;
  if (expression.size() == 1 && expression[0].atom == DW_OP_stack_value) variable.value = result;
}

std::optional<uint64_t> frame_base_of(Dwarf_Die& function, const Frame& frame) {
  Variable base;
  locate(function, DW_AT_frame_base, {frame}, base);
  return base.address ? base.address : base.value;
}

}  // namespace padlens
