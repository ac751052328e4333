#include "value/graph/shape.h"

#include "abi/hierarchy.h"
#include "value/stdlib/states.h"

namespace padlens {
namespace {

// A node-based container of libstdc++ or libc++, by the class that has its links.
struct NodeContainer {
  std::string_view name;
  Slot::Kind kind;
  std::string_view first_link;
  unsigned link_word;     // Where a node's link, or its left child, is.
  unsigned header_words;  // Before the value,
  unsigned header_bytes;  // and this much more.
  unsigned value_argument;
};

// clang-format off
constexpr NodeContainer kNodeContainers[] = {
    {"std::_Rb_tree", Slot::Kind::kTree, "_M_impl._M_header._M_parent", 2, 4, 0, 1},
    {"std::_List_base", Slot::Kind::kChain, "_M_impl._M_node._M_next", 0, 2, 0, 0},
    {"std::_Fwd_list_base", Slot::Kind::kChain, "_M_impl._M_head._M_next", 0, 1, 0, 0},
    {"std::_Hashtable", Slot::Kind::kChain, "_M_before_begin._M_nxt", 0, 1, 0, 1},
    {"std::__tree", Slot::Kind::kTree, "__pair1_.__value_.__left_", 0, 3, 1, 0},
    {"std::__list_imp", Slot::Kind::kChain, "__end_.__next_", 1, 2, 0, 0},
    {"std::__forward_list_base", Slot::Kind::kChain, "__before_begin_.__value_.__next_", 0, 1, 0, 0},
    {"std::__hash_table", Slot::Kind::kChain, "__p1_.__value_.__next_", 0, 2, 0, 0},
};
// clang-format on

const Type* pointee_of(const std::optional<Member>& pointer) {
  return pointer && pointer->type->bare().pointee ? pointer->type->bare().pointee() : nullptr;
}

std::optional<Slot> container_slot(const Type& type, const std::string& name) {
  const uint64_t word = type.target->pointer_size;
  if (name == "std::optional" || name == "std::variant") return Slot{Slot::Kind::kChoice, 0, &type};
  if (const auto pieces =
          name == "std::deque" ? field_at(type, {"__map_.__begin_"}) : std::nullopt) {
    const auto start = field_at(type, {"__start_"});
    const Type* piece = pointee_of(pieces);
    if (!start || piece == nullptr || !piece->bare().pointee) return std::nullopt;
    return Slot{Slot::Kind::kIndexedDeque, pieces->offset.floor_bytes(), piece->bare().pointee(),
                start->offset.floor_bytes()};
  }
  if (name == "std::vector" || name == "std::deque") {
    const auto begin = field_at(type, {"_M_impl._M_start._M_cur", "_M_impl._M_start", "__begin_"});
    const auto end = field_at(type, {"_M_impl._M_finish", "__end_"});
    const Type* element = pointee_of(begin);
    if (!begin || !end || element == nullptr) return std::nullopt;
    return Slot{name == "std::vector" ? Slot::Kind::kVector : Slot::Kind::kDeque,
                begin->offset.floor_bytes(), element, end->offset.floor_bytes()};
  }
  const auto* container = std::ranges::find(kNodeContainers, name, &NodeContainer::name);
  if (container == std::end(kNodeContainers) || !type.record->template_argument)
    return std::nullopt;
  const auto link = field_at(type, {container->first_link});
  const Type* value = type.record->template_argument(container->value_argument);
  if (!link || value == nullptr) return std::nullopt;
  return Slot{container->kind,
              link->offset.floor_bytes(),
              value,
              container->link_word * word,
              0,
              round_up((container->header_words * word) + container->header_bytes, value->align)};
}

// These point to what they do not own, and what may be destroyed.
bool is_borrower(const Type& record) {
  const std::string_view leaf = leaf_name(record.name);
  return (record.name.starts_with("std::") || record.name.starts_with("__gnu_cxx::")) &&
         (leaf == "weak_ptr" || leaf == "span" || leaf.find("_iter") != std::string_view::npos);
}

}  // namespace

const Shape& Shapes::of(const Type& declared) {
  const Type& type = declared.bare().is_anonymous && declared.is_typedef ? declared
                     : declared.kind == Kind::kAlias ? *of(*declared.element).type
                                                     : declared;
  if (const auto known = by_type_.find(&type); known != by_type_.end()) return *known->second;
  const std::pair key(type.name, type.signature);
  if (const auto known = type.as_record() != nullptr ? by_name_.find(key) : by_name_.end();
      known != by_name_.end())
    return *(by_type_[&type] = known->second);
  Shape& shape =
      shapes_.emplace_back(Shape{&type, static_cast<uint32_t>(shapes_.size()),
                                 type.as_record() != nullptr, is_dynamic(type), type.size});
  by_type_[&type] = &shape;
  if (!shape.is_record) {
    add_member(type, 0, shape);
    return shape;
  }
  by_name_[key] = &shape;
  const std::string name = std_template(type.name);
  if (const auto storage =
          name == "std::_Sp_counted_ptr_inplace" || name == "std::__shared_ptr_emplace"
              ? field_at(type, {"_M_impl", "__storage_"})
              : std::nullopt) {
    shape.own_size = storage->offset.floor_bytes();
  } else {
    add_members(type.bare(), 0, shape);
  }
  return shape;
}

const Shape& Shapes::resolve(const Slot& slot) {
  return *(slot.target =
               &of(slot.kind == Slot::Kind::kPointer ? *slot.type->pointee() : *slot.type));
}

void Shapes::add_members(const Type& record, uint64_t offset, Shape& shape) {
  // Nothing says which member of a union is active.
  if (!record.record || record.record->is_union()) return;
  const std::string name = std_template(record.name);
  if (const std::optional<Slot> slot = container_slot(record, name)) {
    shape.slots.push_back(slot->moved_by(offset));
    // A hash table's buckets hold nothing to count, but they are no unknown memory.
    if (const auto buckets = field_at(record, {"_M_buckets"})) {
      shape.slots.push_back({Slot::Kind::kPointer, offset + buckets->offset.floor_bytes(),
                             &buckets->type->bare(), 0, 0, 0,
                             &of(*field_at(record, {"_M_bucket_count"}).value_or(*buckets).type)});
    }
    return;
  }
  if (is_borrower(record)) return;
  for (const Member& member : record.record->members) {
    if (member.is_base()) add_members(*member.type, offset + member.offset.floor_bytes(), shape);
    if (member.role == Role::kField)
      add_member(*member.type, offset + member.offset.floor_bytes(), shape);
  }
}

void Shapes::add_member(const Type& type, uint64_t offset, Shape& shape) {
  const Type& bare = type.bare();
  if (bare.pointee) shape.slots.push_back({Slot::Kind::kPointer, offset, &bare});
  if (bare.size == 0 || (!bare.record && bare.kind != Kind::kArray)) return;
  const Type* element = &type;
  while (element->is(Kind::kArray)) element = element->bare().element;
  const Shape& inner = of(*element);
  const uint64_t count = bare.size / std::max<uint64_t>(element->size, 1);
  if (inner.is_record) shape.parts.push_back({&inner, offset, count});
  constexpr size_t kInlinedSlots = 16;
  if (count > 1 || inner.slots.size() > kInlinedSlots) {
    if (!inner.slots.empty())
      shape.slots.push_back({Slot::Kind::kArray, offset, element, 0, count, 0, &inner});
    return;
  }
  for (const Slot& slot : inner.slots) shape.slots.push_back(slot.moved_by(offset));
}

}  // namespace padlens
