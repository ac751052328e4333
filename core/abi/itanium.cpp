// The System V rules for C records and the Itanium C++ ABI's for classes, in that ABI's words:
// `size` so far, `data size` (without tail padding) and `non-virtual size`.
#include <bit>

#include "abi/empty_subobjects.h"
#include "abi/engine.h"
#include "abi/hierarchy.h"

namespace padlens {
namespace {

class ItaniumLayout {
 public:
  explicit ItaniumLayout(const LayoutJob& job)
      : job_(job),
        record_(*job.type.record),
        target_(*job.type.target),
        rules_(job.rules),
        empties_(job.members) {
    out_.steps.resize(job.members.size());
    out_.align = std::max(job.type.explicit_align, 1U);
  }

  Placement run() {
    const Member* primary = choose_primary_base();
    if (primary != nullptr) place_base(*primary);
    for (const Member& member : job_.members) {
      if (member.role == Role::kVtablePointer && primary == nullptr) place_field(member);
      if (member.role == Role::kBase && &member != primary) place_base(member);
    }
    for (const Member& member : job_.members) {
      if (!member.is_field()) continue;
      if (member.unnamed_before) place_unnamed(*member.unnamed_before);
      if (member.role == Role::kBitField) {
        place_named_bit_field(member);
      } else {
        place_field(member);
      }
    }
    if (rules_.unnamed_tail) place_unnamed(*rules_.unnamed_tail);
    close_bit_fields();
    out_.sizes.non_virtual_size = size_;
    out_.sizes.non_virtual_align = out_.align;
    place_virtual_bases(primary);
    out_.sizes.data_size = data_size_.ceil_bytes();
    out_.size = round_up(
        std::max({size_, overhang_, record_.is_cxx() && record_.is_empty ? uint64_t{1} : 0}),
        out_.align);
    return std::move(out_);
  }

 private:
  Step& step_of(const Member& member) { return out_.steps[&member - job_.members.data()]; }

  uint32_t capped(uint32_t align) const {
    return rules_.pack != 0 ? std::min(align, rules_.pack) : align;
  }

  void occupy(Bits end) {
    data_size_ = std::max(data_size_, end);
    size_ = std::max(size_, end.ceil_bytes());
  }

  // The first free bit; under Microsoft's bit-field rules, the rest of the open unit.
  Bits first_free() const { return record_.is_union() ? Bits() : data_size_ - unit_left_; }

  void close_bit_fields() {
    out_.data_end = std::max(out_.data_end, data_size_ - unit_left_);
    data_size_ = data_size_.aligned_to(1);
    unit_left_ = Bits();
    unit_size_ = 0;
  }

  const Member* choose_primary_base() {
    const Member* fallback = nullptr;
    const Member* chosen = nullptr;
    for (const Member& member : job_.members) {
      if (!member.is_base() || !is_dynamic(*member.type)) continue;
      if (member.role == Role::kBase) return &member;
      if (member.type->record->sizes.non_virtual_size != target_.pointer_size) continue;
      if (fallback == nullptr) fallback = &member;
      if (chosen == nullptr && !is_indirect_primary(member)) chosen = &member;
    }
    if (chosen == nullptr) chosen = fallback;
    if (chosen != nullptr) out_.sizes.primary_virtual_base = &class_of(*chosen);
    return chosen;
  }

  // Where the first subobject of `type`, in inheritance graph order, that has `base` as its
  // primary base is: inside which of our members, and how far in.
  struct Claim {
    const Member* holder;
    Bits offset;
  };

  const Member* member_for(const Type& base, Role role) const {
    const auto found = std::ranges::find_if(job_.members, [&](const Member& member) {
      return member.role == role && same_class(class_of(member), base);
    });
    return found == job_.members.end() ? nullptr : &*found;
  }

  std::optional<Claim> find_claim(const Type& wanted, const Type& derived, Claim at,
                                  std::vector<const Member*>& seen) const {
    for (const DirectBase& base : derived.record->bases) {
      if (!base.type->record || base.type->record->base_part == nullptr) continue;
      Claim inner = at;
      if (base.is_virtual || at.holder == nullptr) {
        inner = {member_for(*base.type, base.is_virtual ? Role::kVirtualBase : Role::kBase), {}};
        if (inner.holder == nullptr || std::ranges::count(seen, inner.holder) > 0) continue;
        seen.push_back(inner.holder);
      } else {
        for (const Member& member : derived.record->members) {
          if (member.role == Role::kBase && same_class(class_of(member), *base.type)) {
            inner.offset += member.offset;
          }
        }
      }
      const Type* primary = base.type->record->sizes.primary_virtual_base;
      if (primary != nullptr && same_class(*primary, wanted)) return inner;
      if (auto claim = find_claim(wanted, *base.type, inner, seen)) return claim;
    }
    return std::nullopt;
  }

  std::optional<Claim> claim_on(const Member& base) const {
    std::vector<const Member*> seen;
    return find_claim(class_of(base), job_.type, {}, seen);
  }

  bool is_indirect_primary(const Member& base) const { return claim_on(base).has_value(); }

  // A virtual base that shares its vtable pointer with another subobject goes where that one is.
  Bits shared_offset(const Member& base, const Member* primary) {
    const std::optional<Claim> claim =
        base.role == Role::kVirtualBase && &base != primary ? claim_on(base) : std::nullopt;
    return claim ? shared_offset(*claim->holder, primary) + claim->offset : step_of(base).offset;
  }

  void place_virtual_bases(const Member* primary) {
    std::vector<const Member*> shared;
    for (const Member& member : job_.members) {
      if (member.role != Role::kVirtualBase || &member == primary) continue;
      if (is_indirect_primary(member)) {
        shared.push_back(&member);
      } else {
        place_base(member);
      }
    }
    for (const Member* member : shared) {
      const Bits offset = shared_offset(*member, primary);
      step_of(*member) = {offset, offset, target_.pointer_align(), capped(target_.pointer_align())};
    }
  }

  void place_base(const Member& base) {
    const Record* record = base.type->as_record();
    if (record == nullptr) return;
    const bool whole = !base.lends_space || is_overlaid(base);
    place_object(base, record->sizes.non_virtual_align, capped(record->sizes.non_virtual_align),
                 whole ? base.type->size : record->sizes.non_virtual_size);
  }

  void place_field(const Member& field) {
    close_bit_fields();
    const Type& scalar = field.type->innermost();
    uint32_t own = field.type->align;
    if (rules_.ms_bitfields && !scalar.record && std::has_single_bit(scalar.size) &&
        scalar.size <= 8 && scalar.element == nullptr) {
      own = std::max<uint32_t>(own, scalar.size);
    }
    const bool packed = rules_.packed || field.packed;
    const uint32_t effective = capped(std::max(packed ? 1 : own, field.explicit_align));
    uint64_t data = field.type->size;
    if (const Record* record = field.type->as_record(); record != nullptr && field.lends_space) {
      overhang_size_ = data;
      data = is_overlaid(field) ? data
                                : std::max(record->sizes.data_size, record->sizes.non_virtual_size);
    }
    place_object(field, own, effective, data);
  }

  void place_object(const Member& member, uint32_t own, uint32_t effective, uint64_t data) {
    const bool overlaid = is_overlaid(member);
    const Bits free = first_free();
    Step& step = step_of(member) = {free, free.aligned_to(effective), own, effective};
    if (overlaid && !empties_.conflicts(*member.type, 0)) step.offset = Bits();
    while (!record_.is_union() && empties_.conflicts(*member.type, step.offset.floor_bytes())) {
      step.offset += Bits::of_bytes(effective);
      step.displaced = true;
    }
    const uint64_t at =
        (job_.follow_recorded && member.is_field() ? member.offset : step.offset).floor_bytes();
    empties_.add(*member.type, at, overlaid);
    if (overlaid) {
      size_ = std::max(size_, at + data);
    } else {
      occupy(Bits::of_bytes(at + data));
    }
    overhang_ = std::max(overhang_, at + std::exchange(overhang_size_, 0));
    out_.data_end = std::max(out_.data_end, data_size_);
    out_.align = std::max(out_.align, effective);
  }

  struct BitField {
    Bits width;
    uint64_t unit;
    uint32_t own_align;
    uint32_t explicit_align = 0;
    bool packed = false;
    bool named = false;
    std::optional<Bits> recorded;
  };

  void place_named_bit_field(const Member& field) {
    step_of(field) = place_bit_field(
        {field.size, field.type->size, field.type->align, field.explicit_align, field.packed, true,
         job_.follow_recorded ? std::optional(field.offset) : std::nullopt});
  }

  void place_unnamed(const UnnamedBitField& field) {
    const uint32_t own = field.unit == 8 ? target_.eight_byte_align : field.unit;
    if (field.width.is_zero()) {
      place_bit_field({field.width, field.unit, own});
      return;
    }
    // Any number of fields may make up the gap, so it is only a distance.
    const Bits end = first_free() + field.width;
    unit_left_ = end < data_size_ && !record_.is_union() ? data_size_ - end : Bits();
    occupy(end);
  }

  Step place_bit_field(const BitField& field) {
    Step step = rules_.ms_bitfields ? microsoft_unit(field) : system_v_unit(field);
    const Bits at = field.recorded.value_or(step.offset);
    if (rules_.ms_bitfields && !field.width.is_zero()) {
      if (unit_left_.is_zero() || record_.is_union()) {
        unit_left_ = Bits::of_bytes(field.unit);
        occupy(at + unit_left_);
      }
      unit_left_ = record_.is_union() ? Bits() : unit_left_ - std::min(unit_left_, field.width);
      unit_size_ = field.unit;
    } else {
      occupy(at + field.width);
    }
    if (field.named || target_.unnamed_bitfields_align || rules_.ms_bitfields) {
      out_.align = std::max(out_.align, step.effective_align);
    }
    return step;
  }

  Step system_v_unit(const BitField& field) const {
    const Bits free = first_free();
    Step step{free, free, field.own_align, field.own_align};
    if (field.width.is_zero()) {
      step.offset = free.aligned_to(field.own_align);
      return step;
    }
    const bool packed = rules_.packed || field.packed;
    const uint32_t own = packed && rules_.pack == 0 ? 1 : field.own_align;
    step.effective_align = capped(std::max(own, field.explicit_align));
    // Under any pack a field may straddle its unit.
    step.new_unit = !packed && rules_.pack == 0 &&
                    (free.count() % (uint64_t{step.effective_align} * 8)) + field.width.count() >
                        field.unit * 8;
    if (step.new_unit) {
      step.offset = free.aligned_to(step.effective_align);
    } else if (field.explicit_align != 0 && capped(field.explicit_align) == field.explicit_align) {
      step.offset = free.aligned_to(field.explicit_align);
    }
    return step;
  }

  Step microsoft_unit(const BitField& field) {
    const auto own = static_cast<uint32_t>(std::max<uint64_t>(field.unit, 1));
    Step step{first_free(), first_free(), own, std::max(own, field.explicit_align)};
    if (!field.width.is_zero()) step.effective_align = capped(step.effective_align);
    if (rules_.packed || field.packed || record_.is_union() ||
        (field.width.is_zero() && unit_size_ == 0)) {
      step.effective_align = 1;
    }
    if (unit_size_ != field.unit || unit_left_ < field.width || field.width.is_zero()) {
      step.new_unit = unit_size_ != 0;
      close_bit_fields();
      step.offset = first_free().aligned_to(step.effective_align);
    }
    return step;
  }

  const LayoutJob& job_;
  const Record& record_;
  const Target& target_;
  const Rules& rules_;
  EmptySubobjects empties_;
  Placement out_;
  Bits data_size_;
  uint64_t size_ = 0;
  // A [[no_unique_address]] member lends its tail padding, but the record still holds all of it.
  uint64_t overhang_ = 0;
  uint64_t overhang_size_ = 0;
  Bits unit_left_;
  uint64_t unit_size_ = 0;
};

}  // namespace

Placement lay_out_itanium(const LayoutJob& job) { return ItaniumLayout(job).run(); }

}  // namespace padlens
