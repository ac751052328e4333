#include "value/stdlib/containers.h"

#include <array>

#include "model/parts.h"
#include "model/type_name.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// A node-based container of libstdc++ or libc++, by the class that has its links.
struct NodeContainer {
  std::string_view name;
  Container::Kind kind;
  std::string_view first_link;
  unsigned link_word;     // Where a node's link, or its left child, is.
  unsigned header_words;  // Before the value,
  unsigned header_bytes;  // and this much more.
  unsigned value_argument;
};

// clang-format off
constexpr NodeContainer kNodeContainers[] = {
    {"std::_Rb_tree", Container::Kind::kTree, "_M_impl._M_header._M_parent", 2, 4, 0, 1},
    {"std::_List_base", Container::Kind::kChain, "_M_impl._M_node._M_next", 0, 2, 0, 0},
    {"std::_Fwd_list_base", Container::Kind::kChain, "_M_impl._M_head._M_next", 0, 1, 0, 0},
    {"std::_Hashtable", Container::Kind::kChain, "_M_before_begin._M_nxt", 0, 1, 0, 1},
    {"std::__tree", Container::Kind::kTree, "__pair1_.__value_.__left_", 0, 3, 1, 0},
    {"std::__list_imp", Container::Kind::kChain, "__end_.__next_", 1, 2, 0, 0},
    {"std::__forward_list_base", Container::Kind::kChain, "__before_begin_.__value_.__next_", 0, 1, 0, 0},
    {"std::__hash_table", Container::Kind::kChain, "__p1_.__value_.__next_", 0, 2, 0, 0},
};
// clang-format on

const Type* pointee_of(const std::optional<Member>& pointer) {
  return pointer && pointer->type->bare().pointee ? pointer->type->bare().pointee() : nullptr;
}

// A public container, and the members in which the two libraries keep its size.
struct SizeMember {
  std::string_view name;
  std::array<std::string_view, 3> paths;
};

// clang-format off
constexpr std::array<std::string_view, 3> kTreeSize = {"_M_t._M_impl._M_node_count", "__tree_.__pair3_.__value_", "__tree_.__size_"};
constexpr std::array<std::string_view, 3> kTableSize = {"_M_h._M_element_count", "__table_.__p2_.__value_", "__table_.__size_"};
constexpr SizeMember kSizeMembers[] = {
    {"std::map", kTreeSize}, {"std::multimap", kTreeSize},
    {"std::set", kTreeSize}, {"std::multiset", kTreeSize},
    {"std::unordered_map", kTableSize}, {"std::unordered_multimap", kTableSize},
    {"std::unordered_set", kTableSize}, {"std::unordered_multiset", kTableSize},
    {"std::list", {"_M_impl._M_node._M_size", "__size_alloc_.__value_", "__size_"}},
    {"std::span", {"_M_extent._M_extent_value", "__size_", "__size"}},
    {"std::initializer_list", {"_M_len", "__size_", "__size"}},
    {"std::valarray", {"_M_size", "__size_", "__size"}},
};
// clang-format on

// No real deque has more pieces, so a damaged one is not followed further.
constexpr uint64_t kMostPieces = uint64_t{1} << 26;

// The class with the members of a sequence: the type itself, or its base.
std::optional<std::pair<Container, uint64_t>> find_container(const Type& type) {
  std::optional<std::pair<Container, uint64_t>> found;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (found || (part.member != nullptr && !part.member->is_base())) return Selection::none();
    if (const auto container = container_of(part.type->bare()))
      found = {*container, part.offset.floor_bytes()};
    return Selection{.element_count = 0};
  });
  return found;
}

std::optional<uint64_t> element_in_chain(const Container& chain, uint64_t address, uint64_t index,
                                         Memory& memory) {
  uint64_t node = memory.word(address + chain.first);
  // The node that was last met at a power of two shows a circle.
  for (uint64_t i = 1, remembered = 0;
       !chain.is_end(node, address, memory.word_size()) && node != remembered; ++i) {
    if (i > index) return node + chain.node_header;
    if (std::has_single_bit(i)) remembered = node;
    node = memory.word(node + chain.second);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Container> container_of(const Type& record) {
  const std::string name = std_template(record.name);
  if (name.empty() || !record.record) return std::nullopt;
  if (const auto pieces =
          name == "std::deque" ? field_at(record, {"__map_.__begin_"}) : std::nullopt) {
    const auto start = field_at(record, {"__start_"});
    const Type* piece = pointee_of(pieces);
    if (!start || piece == nullptr || !piece->bare().pointee) return std::nullopt;
    return Container{.kind = Container::Kind::kIndexedDeque,
                     .element = piece->bare().pointee(),
                     .first = pieces->offset.floor_bytes(),
                     .second = start->offset.floor_bytes()};
  }
  if (name == "std::vector" || name == "std::deque") {
    const auto begin =
        field_at(record, {"_M_impl._M_start._M_cur", "_M_impl._M_start", "__begin_"});
    const auto end = field_at(record, {"_M_impl._M_finish", "__end_"});
    const Type* element = pointee_of(begin);
    if (!begin || !end || element == nullptr) return std::nullopt;
    return Container{
        .kind = name == "std::vector" ? Container::Kind::kVector : Container::Kind::kDeque,
        .element = element,
        .first = begin->offset.floor_bytes(),
        .second = end->offset.floor_bytes()};
  }
  const auto* row = std::ranges::find(kNodeContainers, name, &NodeContainer::name);
  if (row == std::end(kNodeContainers) || !record.record->template_argument) return std::nullopt;
  const auto link = field_at(record, {row->first_link});
  const Type* value = record.record->template_argument(row->value_argument);
  if (!link || value == nullptr) return std::nullopt;
  const uint64_t word = record.target->pointer_size;
  return Container{
      .kind = row->kind,
      .element = value,
      .first = link->offset.floor_bytes(),
      .second = row->link_word * word,
      .node_header = round_up((row->header_words * word) + row->header_bytes, value->align)};
}

void for_each_piece(const Container& container, uint64_t address, Memory& memory,
                    const std::function<bool(AddressRange, uint64_t)>& visit) {
  const uint64_t word = memory.word_size();
  const uint64_t first = address + container.first;
  const uint64_t second = address + container.second;
  if (container.kind == Container::Kind::kVector) {
    visit({memory.word(first), memory.word(second)}, 0);
  } else if (container.kind == Container::Kind::kDeque) {
    // An iterator is a position, the bounds of its piece, and that piece's entry in the map.
    const uint64_t piece_size = memory.word(first + (2 * word)) - memory.word(first + word);
    const uint64_t first_entry = memory.word(first + (3 * word));
    const uint64_t last_entry = memory.word(second + (3 * word));
    if (last_entry - first_entry > kMostPieces * word) return;
    for (uint64_t entry = first_entry; entry - first_entry <= last_entry - first_entry;
         entry += word) {
      const AddressRange piece{
          memory.word(entry == first_entry ? first : entry),
          entry == last_entry ? memory.word(second) : memory.word(entry) + piece_size};
      if (!visit(piece, entry)) return;
    }
  } else if (container.kind == Container::Kind::kIndexedDeque) {
    // libc++ fills 4096 bytes with small elements, and takes 16 large ones.
    const uint64_t size = std::max<uint64_t>(container.element->size, 1);
    const uint64_t per_piece = size < 256 ? 4096 / size : 16;
    const uint64_t start = memory.word(second);
    const uint64_t count = memory.word(second + word);
    if (count / per_piece > kMostPieces) return;
    for (uint64_t done = 0, run = 0; done < count; done += run) {
      const uint64_t entry = memory.word(first) + ((start + done) / per_piece * word);
      const uint64_t skipped = (start + done) % per_piece;
      run = std::min(per_piece - skipped, count - done);
      const uint64_t begin = memory.word(entry) + (skipped * size);
      if (!visit({begin, begin + (run * size)}, entry)) return;
    }
  }
}

std::optional<uint64_t> element_count(const Type& type, uint64_t address, Memory& memory) {
  const auto* row =
      std::ranges::find(kSizeMembers, std_template(type.bare().name), &SizeMember::name);
  if (row != std::end(kSizeMembers)) {
    const auto size = field_at(type, {row->paths[0], row->paths[1], row->paths[2]});
    const bool is_word =
        size && size->type->is(Kind::kInteger) && size->type->size == memory.word_size();
    return is_word ? memory.read_word(address + size->offset.floor_bytes()) : std::nullopt;
  }
  const std::optional<Container> container = container_of(type.bare());
  if (!container || container->has_nodes() || container->element->size == 0 ||
      memory.bytes(address, type.size).empty())
    return std::nullopt;
  uint64_t bytes = 0;
  bool is_sound = true;
  for_each_piece(*container, address, memory, [&](AddressRange piece, uint64_t map_entry) {
    bytes += piece.size();
    is_sound = piece.begin <= piece.end && piece.size() % container->element->size == 0 &&
               (map_entry == 0 || piece.begin != 0);
    return is_sound;
  });
  return is_sound ? std::optional(bytes / container->element->size) : std::nullopt;
}

std::optional<Element> element_at(const Type& type, uint64_t address, uint64_t index,
                                  Memory& memory) {
  if (!is_indexed_by_position(type.bare().name)) return std::nullopt;
  const std::optional<uint64_t> count = element_count(type, address, memory);
  if (const auto found = find_container(type)) {
    const auto& [container, offset] = *found;
    Element element{container.element};
    if (count && index >= *count) return element;
    if (container.has_nodes())
      return Element{container.element,
                     element_in_chain(container, address + offset, index, memory)};
    if (!count) return std::nullopt;
    uint64_t skip = index * container.element->size;
    for_each_piece(container, address + offset, memory,
                   [&](AddressRange piece, uint64_t /*map_entry*/) {
                     if (skip < piece.size()) element.address = piece.begin + skip;
                     skip -= piece.size();
                     return !element.address;
                   });
    return element;
  }
  // A view is a pointer and a count.
  const auto start = field_at(type, {"_M_ptr", "_M_array", "_M_data", "__data_", "__begin_"});
  const Type* element = pointee_of(start);
  const std::optional<uint64_t> begin =
      start ? memory.read_word(address + start->offset.floor_bytes()) : std::nullopt;
  if (element == nullptr || !count || !begin) return std::nullopt;
  return Element{element,
                 index < *count ? std::optional(*begin + (index * element->size)) : std::nullopt};
}

std::optional<Member> pointer_inside(const Type& type) {
  if (!is_library_name(type.bare().name) ||
      !is_one_of(leaf_name(type.bare().name), "unique_ptr", "shared_ptr", "__normal_iterator",
                 "__wrap_iter"))
    return std::nullopt;
  // A unique_ptr is a tuple of the pointer and the deleter, whose own members are no business of
  // ours.
  std::optional<Member> found;
  walk_parts({&type}, [&](Trail trail) {
    const Part& part = trail.back();
    if (part.member != nullptr && part.type->bare().pointee &&
        is_one_of(part.member->name, "_M_ptr", "__ptr_", "_M_current", "__i_", "__i",
                  "_M_head_impl", "__value_") &&
        !part.type->bare().pointee()->bare().is_function && !found) {
      found = *part.member;
      found->offset = part.offset;
    }
    return is_library_name(part.type->bare().name) || part.type->bare().is_anonymous
               ? Selection{.element_count = 0}
               : Selection::none();
  });
  return found;
}

std::optional<std::pair<Member, const Type*>> buckets_of(const Type& record) {
  const auto buckets = field_at(record, {"_M_buckets"});
  const auto count = field_at(record, {"_M_bucket_count"});
  return buckets && count ? std::optional(std::pair(*buckets, count->type)) : std::nullopt;
}

std::optional<uint64_t> shared_object_offset(const Type& record) {
  if (!is_one_of(std_template(record.name), "std::_Sp_counted_ptr_inplace",
                 "std::__shared_ptr_emplace"))
    return std::nullopt;
  const auto storage = field_at(record, {"_M_impl", "__storage_"});
  return storage ? std::optional(storage->offset.floor_bytes()) : std::nullopt;
}

}  // namespace padlens
