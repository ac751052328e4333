#include "abi/derivation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/holders.h"

namespace padlens {
namespace {

std::string name_in_prose(const Member& member) {
  return member.is_base() ? "base " + member.name : label_of(member);
}

std::string reason_for(const Member& member, const Step& step, const Rules& rules) {
  if (member.unnamed_before) return "unnamed bit-field (inferred)";
  if (step.displaced) return "two empty objects of one type need two addresses";
  if (step.new_unit) {
    return fmt::format("{} {} {}-byte unit", member.name,
                       rules.ms_bitfields ? "starts a new" : "must not cross its",
                       member.type->size);
  }
  if (step.effective_align == 1) return fmt::format("{} starts on a byte", name_in_prose(member));
  return fmt::format("aligns {} to {}", name_in_prose(member), step.effective_align);
}

std::string specified_for(const Member& member, const Rules& rules) {
  std::vector<std::string> parts;
  if (rules.pack != 0) parts.push_back(fmt::format("pack {}", rules.pack));
  if (member.packed || (rules.packed && member.is_field())) parts.emplace_back("packed");
  if (member.explicit_align != 0) parts.push_back(fmt::format("aligned {}", member.explicit_align));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

HoleReasons::HoleReasons(const Type& record) : type_(record) {
  if (record.record->rules && !record.padding_bits.is_zero()) placement_ = derive(record);
}

std::string HoleReasons::before(size_t member_index) const {
  if (!placement_ || !type_.record->rules) return "";
  return reason_for(type_.record->members[member_index], placement_->steps[member_index],
                    *type_.record->rules);
}

std::string HoleReasons::tail() const {
  const Record& record = *type_.record;
  if (!placement_ || !record.rules) return "";
  if (record.rules->unnamed_tail) return "unnamed bit-field (inferred)";
  if (record.members.empty()) return "an object needs an address";
  if (record.members.back().type->bare().is_flexible)
    return record.members.back().name + "[] may use it";
  return type_.align == 1 ? "rounds size to a byte" : fmt::format("rounds size to {}", type_.align);
}

std::string rules_text(const Type& record) {
  const Record& facts = *record.as_record();
  const Rules rules = facts.rules.value_or(Rules());
  std::vector<std::string> parts;
  if (facts.language == Language::kRust) {
    const std::string how =
        rules.pack != 0 ? fmt::format("repr(packed({}))", rules.pack) : "natural alignment";
    return facts.is_in_compilers_order ? how + ", in the order that rustc chose" : how;
  }
  if (rules.pack > 1)
    parts.push_back(fmt::format("#pragma pack({0}) or -fpack-struct={0}", rules.pack));
  if (rules.pack == 1) parts.emplace_back("#pragma pack(1) or the packed attribute");
  if (rules.packed) parts.emplace_back("the packed attribute");
  if (rules.ms_bitfields != record.target->ms_bitfields)
    parts.emplace_back(rules.ms_bitfields ? "ms_struct" : "gcc_struct");
  if (std::ranges::any_of(facts.members, &Member::packed)) parts.emplace_back("packed members");
  if (rules.unnamed_tail || std::ranges::any_of(facts.members, [](const Member& member) {
        return member.unnamed_before.has_value();
      })) {
    parts.emplace_back("unnamed bit-fields");
  }
  if (parts.empty()) return "natural alignment";
  return fmt::format("{} (inferred: debug info does not record it)", fmt::join(parts, ", with "));
}

Derivation explain(const Type& record) {
  const Placement placement = derive(record);
  const Type& type = record.bare();
  const Rules rules = type.record->rules.value_or(Rules());
  Derivation result{.type = type, .name = record.name, .rules = rules_text(type)};
  for (size_t i = 0; const Member& member : type.record->members) {
    result.lines.push_back({&member, placement.steps[i++], specified_for(member, rules)});
  }
  std::ranges::stable_sort(result.lines, {},
                           [](const Derivation::Line& line) { return line.step.offset; });
  for (Derivation::Line& line : result.lines) {
    const Member& member = *line.member;
    const bool takes_room = !is_overlaid(member);
    if (takes_room && line.step.offset > result.data_end) {
      line.hole = line.step.offset - result.data_end;
      line.reason = reason_for(member, line.step, rules);
    }
    if (!takes_room) line.reason = "empty: takes no room";
    const Record* inner = member.type->as_record();
    const bool lends = takes_room && member.lends_space && inner != nullptr &&
                       inner->sizes.data_size < member.type->size;
    if (lends)
      line.reason += fmt::format("{}lends its tail from {}", line.reason.empty() ? "" : "; ",
                                 inner->sizes.data_size);
    if (takes_room)
      result.data_end =
          std::max(result.data_end,
                   member.offset + (lends ? Bits::of_bytes(inner->sizes.data_size) : member.size));
    line.is_misaligned =
        member.role != Role::kBitField && member.offset.floor_bytes() % line.step.own_align != 0;
    if (result.aligned_by.empty() && line.step.effective_align == type.align)
      result.aligned_by = name_in_prose(member);
    const Type& part = member.type->innermost();
    if (part.record && !part.has_variants() && !part.is_dense() && !part.has_no_data() &&
        !part.is_anonymous && std::ranges::count(result.nested, part.name) == 0) {
      result.nested.push_back(part.name);
    }
  }
  if (result.aligned_by.empty())
    result.aligned_by = type.explicit_align != 0 ? "its own aligned attribute" : "the minimum";
  result.tail = type.bits() - std::min(result.data_end, type.bits());
  return result;
}

}  // namespace padlens
