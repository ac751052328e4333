#include "sources/dwarf/call_sites.h"

#include "sources/dwarf/code_index.h"

namespace padlens {
namespace {

// Before DWARF 5, each of these tags and attributes was an extension of gcc's.
Dwarf_Attribute* either_attribute(Dwarf_Die& die, unsigned standard, unsigned older,
                                  Dwarf_Attribute& room) {
  return dwarf_attr(&die, has(die, standard) ? standard : older, &room);
}

template <typename Visit>
void for_each_call_site(Dwarf_Die& function, const Visit& visit) {
  descend(function, [&](Dwarf_Die& die) {
    const int tag = tag_of(die);
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) visit(die);
    return is_block(tag);
  });
}

uint64_t return_address_of(Dwarf_Die& site) {
  Dwarf_Attribute attribute;
  Dwarf_Addr address = 0;
  if (dwarf_formaddr(either_attribute(site, DW_AT_call_return_pc, DW_AT_low_pc, attribute),
                     &address) == 0)
    return address;
  // For a tail call, clang gives the address of the jump. One byte on is as good as its end.
  return dwarf_formaddr(dwarf_attr(&site, DW_AT_call_pc, &attribute), &address) == 0 ? address + 1
                                                                                     : 0;
}

}  // namespace

std::optional<Dwarf_Die> call_site_returning_to(Dwarf_Die& function, uint64_t return_address) {
  std::optional<Dwarf_Die> found;
  for_each_call_site(function, [&](Dwarf_Die& site) {
    if (return_address_of(site) == return_address) found = site;
  });
  return found;
}

RecordedCall describe_call(Dwarf_Die& site, const ExpressionContext* caller) {
  RecordedCall call{.return_address = return_address_of(site)};
  Dwarf_Attribute attribute;
  if (std::optional<Dwarf_Die> callee =
          die_of(either_attribute(site, DW_AT_call_origin, DW_AT_abstract_origin, attribute))) {
    call.callee_symbol = symbol_of(*callee);
    call.callee_address = entry_point_of(*callee);
    if (call.callee_address && caller != nullptr) *call.callee_address += caller->frame.bias;
  } else if (caller != nullptr) {
    ExpressionContext context = *caller;
    context.attribute =
        either_attribute(site, DW_AT_call_target, DW_AT_GNU_call_site_target, attribute);
    call.callee_address = evaluate_number(expression_of(context.attribute), context);
  }
  if (caller != nullptr) call.return_address += caller->frame.bias;
  return call;
}

std::optional<uint64_t> argument_at(Dwarf_Die& site, unsigned register_number,
                                    ExpressionContext caller) {
  std::optional<uint64_t> value;
  for_each_child(site, [&](Dwarf_Die& parameter) {
    Dwarf_Attribute attribute;
    if (register_named_by(expression_of(dwarf_attr(&parameter, DW_AT_location, &attribute))) !=
        register_number)
      return;
    caller.attribute =
        either_attribute(parameter, DW_AT_call_value, DW_AT_GNU_call_site_value, attribute);
    value = evaluate_number(expression_of(caller.attribute), caller);
  });
  return value;
}

std::vector<RecordedCall> tail_calls_in(Dwarf_Die& function) {
  std::vector<RecordedCall> calls;
  for_each_call_site(function, [&](Dwarf_Die& site) {
    if (has(site, DW_AT_call_tail_call) || has(site, DW_AT_GNU_tail_call))
      calls.push_back(describe_call(site, nullptr));
  });
  return calls;
}

std::string symbol_of(Dwarf_Die& function) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const std::string_view name = text_of(function, attribute); !name.empty())
      return std::string(name);
  }
  return "";
}

std::optional<uint64_t> entry_point_of(Dwarf_Die& function) {
  // Of a function that has a cold part, the first range is the one that is entered.
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  return dwarf_ranges(&function, 0, &base, &begin, &end) > 0 ? std::optional(begin) : std::nullopt;
}

}  // namespace padlens
