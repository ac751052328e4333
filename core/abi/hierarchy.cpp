#include "abi/hierarchy.h"

namespace padlens {
namespace {

void add_once(std::vector<const Type*>& classes, const Type& type) {
  if (std::ranges::none_of(classes, [&](const Type* known) { return same_class(*known, type); })) {
    classes.push_back(&type);
  }
}

bool locate(const Record& derived, uint64_t position, const OffsetReader& read_offset,
            std::vector<Located>& found) {
  bool is_whole = true;
  for (const Member& member : derived.members) {
    const Record* base = member.role == Role::kBase ? class_of(member).record.get() : nullptr;
    if (base != nullptr && base->base_part != nullptr)
      is_whole &= locate(*base, position + member.offset.floor_bytes(), read_offset, found);
  }
  for (const DirectBase& base : derived.bases) {
    const auto is_it = [&](const Located& known) { return same_class(*known.type, *base.type); };
    if (!base.is_virtual || std::ranges::any_of(found, is_it)) continue;
    const std::optional<uint64_t> offset =
        base.vtable_slot ? read_offset(position, *base.vtable_slot) : std::nullopt;
    is_whole &= offset.has_value();
    if (!offset) continue;
    const uint64_t address =
        (position + *offset) & (base.type->target->pointer_size == 4 ? UINT32_MAX : UINT64_MAX);
    found.push_back({base.type, address});
    if (base.type->record) is_whole &= locate(*base.type->record, address, read_offset, found);
  }
  return is_whole;
}

}  // namespace

bool same_class(const Type& left, const Type& right) {
  return &left == &right || (!left.is_anonymous && left.name == right.name);
}

const Type& class_of(const Member& base) {
  const Record* record = base.type->as_record();
  return record != nullptr && record->complete_class != nullptr ? *record->complete_class
                                                                : base.type->bare();
}

bool is_dynamic(const Type& type) {
  return type.as_record() != nullptr && type.as_record()->is_dynamic;
}

std::vector<const Type*> virtual_bases_of(const Record& record) {
  std::vector<const Type*> all;
  for (const DirectBase& base : record.bases) {
    if (base.is_virtual) add_once(all, *base.type);
    if (!base.type->record) continue;
    for (const Member& member : base.type->record->members) {
      if (member.role == Role::kVirtualBase) add_once(all, class_of(member));
    }
  }
  return all;
}

std::optional<std::vector<Located>> locate_virtual_bases(const Record& record, uint64_t position,
                                                         const OffsetReader& read_offset) {
  std::vector<Located> found;
  return locate(record, position, read_offset, found) ? std::optional(std::move(found))
                                                      : std::nullopt;
}

}  // namespace padlens
