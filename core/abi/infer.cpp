#include "abi/infer.h"

#include <bit>

namespace padlens {
namespace {

// A member that another one reaches into must lend its space.
void mark_observed_overlaps(Record& record, bool virtual_bases_are_placed) {
  if (record.is_union()) return;
  const auto is_placed = [&](const Member& member) {
    return member.role != Role::kVirtualBase || virtual_bases_are_placed;
  };
  Bits declared_end;
  for (Member& member : record.members) {
    if (!is_placed(member)) continue;
    if (member.type->as_record() != nullptr && !member.type->padding_bits.is_zero()) {
      const bool no_data = member.type->has_no_data();
      member.lends_space |= no_data && member.is_field() && member.offset < declared_end;
      for (const Member& other : record.members) {
        if (&other == &member || !is_placed(other)) continue;
        const bool other_has_data = !other.type->has_no_data();
        const bool starts_inside =
            other.offset > member.offset && other.offset < member.range().end();
        member.lends_space |=
            no_data ? member.range().overlaps(other.range()) && (other_has_data || &other > &member)
                    : starts_inside && other_has_data;
      }
    }
    if (!member.type->has_no_data()) declared_end = std::max(declared_end, member.range().end());
  }
}

// A zero-width field if that explains the gap, since it is the usual way to write one.
UnnamedBitField explain_gap(Bits from, Bits to, bool after_bit_field, bool needs_bit_field) {
  if (after_bit_field || !needs_bit_field) {
    for (const uint8_t unit : {4, 1, 2, 8}) {
      if (from.aligned_to(unit) == to) return {Bits(), unit};
    }
  }
  return {to - from, 1};
}

class Inference {
 public:
  Inference(Type& type, bool virtual_bases_are_placed)
      : type_(type), record_(*type.record), check_virtual_bases_(virtual_bases_are_placed) {}

  std::optional<Placement> run(bool alignment_is_recorded) {
    if (record_.is_cxx()) mark_observed_overlaps(record_, check_virtual_bases_);
    const Rules natural{.ms_bitfields = type_.target->ms_bitfields};
    if (accept(natural, record_.members) || accept_other_lending(natural)) return placement_;
    const std::vector<Rules> candidates = candidate_rules(natural);
    for (const Rules& rules : candidates) {
      if (accept(rules, record_.members) || accept_other_lending(rules)) return placement_;
    }
    if (!alignment_is_recorded && accept_with_alignments(natural)) return placement_;
    if (accept(natural, with_packed_members(natural))) return placement_;
    for (const bool pack_members : {false, true}) {
      for (const Rules& rules : candidates) {
        for (const bool zero_width : {true, false}) {
          if (accept_with_gaps(rules, pack_members, zero_width)) return placement_;
        }
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<Rules> candidate_rules(const Rules& natural) const {
    std::vector<Rules> styles = {natural};
    if (type_.target->record_abi == RecordAbi::kItanium &&
        std::ranges::count(record_.members, Role::kBitField, &Member::role) > 0) {
      styles.push_back({.ms_bitfields = !natural.ms_bitfields});
    }
    uint32_t largest = 1;
    for (const Member& member : record_.members) {
      largest = std::max({largest, member.type->align, member.explicit_align});
    }
    std::vector<Rules> candidates = styles;
    for (const Rules& style : styles) {
      for (uint32_t pack = std::min(std::bit_floor(largest), 16U); pack > 0; pack /= 2) {
        candidates.push_back({.pack = pack, .ms_bitfields = style.ms_bitfields});
      }
      candidates.push_back({.packed = true, .ms_bitfields = style.ms_bitfields});
    }
    return candidates;
  }

  bool accept(const Rules& rules, const std::vector<Member>& members) {
    placement_ = lay_out({type_, members, rules});
    if (placement_.size != type_.size) return false;
    for (size_t i = 0; i < members.size(); ++i) {
      const bool recorded = members[i].role != Role::kVirtualBase || check_virtual_bases_;
      if (recorded && placement_.steps[i].offset != members[i].offset) return false;
    }
    record_.rules = rules;
    if (&members != &record_.members) record_.members = members;
    return true;
  }

  // Whether a class is POD or empty is a guess, so try the other answer for each doubtful member.
  bool accept_other_lending(const Rules& rules) {
    constexpr size_t kMostDoubts = 6;
    std::vector<size_t> doubtful;
    for (size_t i = 0; record_.is_cxx() && i < record_.members.size(); ++i) {
      const Member& member = record_.members[i];
      const Record* inner = member.type->as_record();
      if (inner == nullptr || doubtful.size() == kMostDoubts) continue;
      const bool has_tail = inner->sizes.non_virtual_size < member.type->size;
      if (member.is_base() ? !inner->is_empty && (has_tail || member.type->has_no_data())
                           : member.type->has_no_data() || (has_tail && record_.is_dynamic)) {
        doubtful.push_back(i);
      }
    }
    if (doubtful.empty()) return false;
    std::vector<Member> members = record_.members;
    for (int flips = 1; flips <= static_cast<int>(doubtful.size()); ++flips) {
      for (unsigned choice = 1; choice < 1U << doubtful.size(); ++choice) {
        if (std::popcount(choice) != flips) continue;
        for (size_t bit = 0; const size_t index : doubtful) {
          members[index].lends_space =
              record_.members[index].lends_space != ((choice >> bit++ & 1) != 0);
        }
        if (accept(rules, members)) return true;
      }
    }
    return false;
  }

  // The smallest explicit alignments that explain the gaps and the size.
  bool accept_with_alignments(const Rules& rules) {
    const auto smallest = [](Bits from, Bits to) {
      const uint64_t align = std::bit_ceil((to - from).floor_bytes() + 1);
      return from < to && align <= UINT32_MAX && from.aligned_to(align) == to
                 ? static_cast<uint32_t>(align)
                 : 0;
    };
    std::vector<Member> members = record_.members;
    const Placement trial = lay_out({type_, members, rules, true});
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].role == Role::kField && trial.steps[i].offset < members[i].offset) {
        members[i].explicit_align = smallest(trial.steps[i].first_free, members[i].offset);
      }
    }
    if (accept(rules, members)) return true;
    type_.explicit_align = smallest(placement_.data_end, type_.bits());
    if (accept(rules, members)) return true;
    type_.explicit_align = 0;
    return false;
  }

  std::vector<Member> with_packed_members(const Rules& rules) const {
    std::vector<Member> members = record_.members;
    const Placement trial = lay_out({type_, members, rules, true});
    for (size_t i = 0; i < members.size(); ++i) {
      const uint32_t align = trial.steps[i].effective_align;
      members[i].packed = members[i].is_field() &&
                          (trial.steps[i].offset > members[i].offset || type_.size % align != 0);
    }
    return members;
  }

  bool accept_with_gaps(Rules rules, bool pack_members, bool zero_width) {
    std::vector<Member> members = pack_members ? with_packed_members(rules) : record_.members;
    const Placement trial = lay_out({type_, members, rules, true});
    const auto gap = [&](Bits from, Bits to, bool after_bit_field) {
      return zero_width ? explain_gap(from, to, after_bit_field, rules.ms_bitfields)
                        : UnnamedBitField{to - from, 1};
    };
    for (size_t i = 0; i < members.size(); ++i) {
      const Step& step = trial.steps[i];
      if (!members[i].is_field() || step.offset == members[i].offset) continue;
      if (step.first_free >= members[i].offset) return false;
      members[i].unnamed_before =
          gap(step.first_free, members[i].offset, i > 0 && members[i - 1].role == Role::kBitField);
    }
    if (accept(rules, members)) return true;
    const Bits tail_start = record_.is_union() ? Bits() : placement_.data_end;
    if (tail_start >= type_.bits()) return false;
    rules.unnamed_tail =
        gap(tail_start, type_.bits(), !members.empty() && members.back().role == Role::kBitField);
    return accept(rules, members);
  }

  Type& type_;
  Record& record_;
  bool check_virtual_bases_;
  Placement placement_;
};

}  // namespace

std::optional<Placement> infer_rules(Type& record, bool virtual_bases_are_placed,
                                     bool alignment_is_recorded) {
  return Inference(record, virtual_bases_are_placed).run(alignment_is_recorded);
}

}  // namespace padlens
