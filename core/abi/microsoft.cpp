// MSVC's rules, without virtual bases. They differ from Itanium's in that no tail padding is
// reused, explicit alignment beats a pack, and the vtable pointer is pushed in afterwards.
#include "abi/engine.h"
#include "abi/hierarchy.h"

namespace padlens {
namespace {

// The alignment asked for anywhere in a type, which no pack lowers.
uint32_t required_alignment(const Type& type) {
  if (type.kind == Kind::kAlias && type.explicit_align != 0) return type.explicit_align;
  if (type.record) return type.explicit_align != 0 ? type.align : type.record->sizes.required_align;
  return type.element != nullptr ? required_alignment(*type.element) : 0;
}

class MicrosoftLayout {
 public:
  explicit MicrosoftLayout(const LayoutJob& job)
      : job_(job), record_(*job.type.record), target_(*job.type.target) {
    out_.steps.resize(job.members.size());
    out_.sizes.required_align = target_.pointer_size == 8 ? 1 : 0;
    if (job.rules.pack <= target_.pointer_size) pack_ = job.rules.pack;
    if (job.rules.packed) pack_ = 1;
  }

  Placement run() {
    place_bases();
    for (const Member& member : job_.members) {
      if (!member.is_field()) continue;
      if (member.unnamed_before) place_unnamed(*member.unnamed_before);
      place_field(member);
    }
    if (job_.rules.unnamed_tail) place_unnamed(*job_.rules.unnamed_tail);
    out_.data_end = Bits::of_bytes(size_) - unit_left_;
    insert_vtable_pointer();
    finish();
    return std::move(out_);
  }

 private:
  Step& step_of(const Member& member) { return out_.steps[&member - job_.members.data()]; }
  uint32_t capped(uint32_t align) const { return pack_ != 0 ? std::min(align, pack_) : align; }
  Bits first_free() const {
    return record_.is_union() ? Bits() : Bits::of_bytes(size_) - unit_left_;
  }
  void require(uint32_t align) {
    out_.sizes.required_align = std::max(out_.sizes.required_align, align);
  }

  // Bases with a vtable pointer come first.
  void place_bases() {
    const ClassSizes* previous = nullptr;
    for (const bool dynamic : {true, false}) {
      for (const Member& base : job_.members) {
        if (base.role != Role::kBase || !base.type->record || is_dynamic(*base.type) != dynamic) {
          continue;
        }
        const ClassSizes& sizes = base.type->record->sizes;
        const uint32_t effective = std::max(capped(base.type->align), sizes.required_align);
        Step& step = step_of(base) = {first_free(), {}, base.type->align, effective};
        if (previous == nullptr) out_.sizes.leads_with_empty = sizes.leads_with_empty;
        step.displaced = previous != nullptr && previous->ends_with_empty && sizes.leads_with_empty;
        size_ = round_up(size_ + (step.displaced ? 1 : 0), effective);
        step.offset = Bits::of_bytes(size_);
        size_ += sizes.non_virtual_size;
        out_.align = std::max(out_.align, capped(base.type->align));
        out_.sizes.ends_with_empty = sizes.ends_with_empty;
        require(sizes.required_align);
        previous = &sizes;
      }
    }
  }

  void place_field(const Member& field) {
    const uint32_t required = std::max(field.explicit_align, required_alignment(*field.type));
    const uint32_t own = field.type->is_atomic ? field.type->align : field.type->bare().align;
    const uint32_t effective = std::max(field.packed ? 1 : capped(own), required);
    Step& step = step_of(field) = {first_free(), first_free(), own, effective};
    const bool is_bit_field = field.role == Role::kBitField;
    if (is_bit_field && unit_size_ == field.type->size && field.size <= unit_left_) {
      unit_left_ = unit_left_ - field.size;
      return;
    }
    step.new_unit = is_bit_field && unit_size_ != 0;
    if (!record_.is_union()) step.offset = Bits::of_bytes(round_up(size_, effective));
    const Bits at = job_.follow_recorded && !record_.is_dynamic ? field.offset : step.offset;
    size_ = std::max(size_, at.floor_bytes() + field.type->size);
    unit_size_ = is_bit_field ? field.type->size : 0;
    unit_left_ = is_bit_field && !record_.is_union() ? field.type->bits() - field.size : Bits();
    if (!is_bit_field || !record_.is_union()) out_.align = std::max(out_.align, effective);
    if (is_bit_field) return;
    require(required);
    if (const Record* inner = field.type->innermost().record.get()) {
      out_.sizes.ends_with_empty = inner->sizes.ends_with_empty;
    }
  }

  void place_unnamed(const UnnamedBitField& field) {
    if (field.width.is_zero()) {
      if (std::exchange(unit_size_, 0) == 0) return;
      size_ = round_up(size_, capped(field.unit));
      out_.align = std::max(out_.align, capped(field.unit));
      unit_left_ = Bits();
      return;
    }
    const Bits end = first_free() + field.width;
    size_ = std::max(size_, end.ceil_bytes());
    unit_left_ = Bits::of_bytes(size_) - end;
  }

  void insert_vtable_pointer() {
    const auto pointer = std::ranges::find(job_.members, Role::kVtablePointer, &Member::role);
    if (pointer == job_.members.end()) return;
    const uint64_t shift =
        round_up(target_.pointer_size, std::max(out_.sizes.required_align, out_.align));
    for (Step& step : out_.steps) {
      step.first_free += Bits::of_bytes(step.first_free.is_zero() ? target_.pointer_size : shift);
      step.offset += Bits::of_bytes(shift);
    }
    size_ += shift;
    out_.data_end += Bits::of_bytes(shift);
    step_of(*pointer) = {{}, {}, target_.pointer_size, capped(target_.pointer_size)};
    out_.align = std::max(out_.align, capped(target_.pointer_size));
  }

  void finish() {
    ClassSizes& sizes = out_.sizes;
    size_ = round_up(size_, record_.is_cxx() ? capped(out_.align) : out_.align);
    sizes.non_virtual_size = sizes.data_size = size_;
    require(job_.type.explicit_align);
    if (sizes.required_align != 0) {
      out_.align = std::max(out_.align, sizes.required_align);
      size_ = round_up(size_, std::max(capped(out_.align), sizes.required_align));
    }
    if (size_ == 0) {
      const uint32_t smallest = record_.is_cxx() ? 1 : 4;
      sizes.leads_with_empty = sizes.ends_with_empty = true;
      size_ = sizes.required_align >= smallest ? out_.align : smallest;
    }
    sizes.non_virtual_align = out_.align;
    out_.size = size_;
  }

  const LayoutJob& job_;
  const Record& record_;
  const Target& target_;
  Placement out_;
  uint32_t pack_ = 0;
  uint64_t size_ = 0;
  Bits unit_left_;
  uint64_t unit_size_ = 0;
};

}  // namespace

Placement lay_out_microsoft(const LayoutJob& job) { return MicrosoftLayout(job).run(); }

}  // namespace padlens
