#include "abi/hierarchy.h"

namespace padlens {
namespace {

void add_once(std::vector<const Type*>& classes, const Type& type) {
  if (std::ranges::none_of(classes, [&](const Type* known) { return same_class(*known, type); })) {
    classes.push_back(&type);
  }
}

bool is_nearly_empty(const Type* type) {
  return is_dynamic(*type) && type->record->sizes.non_virtual_size == type->target->pointer_size;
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

std::vector<const Type*> vtable_order_of(const Record& record) {
  const std::vector<const Type*> own = virtual_bases_of(record);
  const auto primary = std::ranges::find_if(record.bases, [](const DirectBase& base) {
    return !base.is_virtual && is_dynamic(*base.type);
  });
  std::vector<const Type*> order;
  if (primary == record.bases.end()) {
    // A virtual primary base puts its call offsets first.
    if (std::ranges::any_of(own, is_nearly_empty)) return {};
  } else if (primary->type->record->base_part != nullptr) {
    order = vtable_order_of(*primary->type->record);
    if (order.empty()) return {};
  }
  for (const Type* base : own) add_once(order, *base);
  return order;
}

}  // namespace padlens
