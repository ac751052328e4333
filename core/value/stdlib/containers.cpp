#include "value/stdlib/containers.h"

#include <array>

#include "model/parts.h"
#include "model/type_name.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// A node-based container of libstdc++ or libc++, by the class that has its links. Members go by
// their paths in libstdc++ or in libc++ up to 19, and then in later ones.
struct NodeContainer {
  std::string_view name;
  Container::Kind kind;
  std::array<std::string_view, 2> first_link;
  std::array<std::string_view, 2> size;
  unsigned link_word;     // Where a node's link, or its left child, is.
  unsigned header_words;  // Before the value,
  unsigned header_bytes;  // and this much more.
  unsigned value_argument;
};

constexpr Container::Kind kTree = Container::Kind::kTree;
constexpr Container::Kind kChain = Container::Kind::kChain;
// clang-format off
constexpr NodeContainer kNodeContainers[] = {
    {"std::_Rb_tree", kTree, {"_M_impl._M_header._M_parent"}, {"_M_impl._M_node_count"}, 2, 4, 0, 1},
    {"std::_List_base", kChain, {"_M_impl._M_node._M_next"}, {"_M_impl._M_node._M_size"}, 0, 2, 0, 0},
    {"std::_Fwd_list_base", kChain, {"_M_impl._M_head._M_next"}, {}, 0, 1, 0, 0},
    {"std::_Hashtable", kChain, {"_M_before_begin._M_nxt"}, {"_M_element_count"}, 0, 1, 0, 1},
    {"std::__tree", kTree, {"__pair1_.__value_.__left_", "__end_node_.__left_"}, {"__pair3_.__value_", "__size_"}, 0, 3, 1, 0},
    {"std::__list_imp", kChain, {"__end_.__next_"}, {"__size_alloc_.__value_", "__size_"}, 1, 2, 0, 0},
    {"std::__forward_list_base", kChain, {"__before_begin_.__value_.__next_", "__before_begin_.__next_"}, {}, 0, 1, 0, 0},
    {"std::__hash_table", kChain, {"__p1_.__value_.__next_", "__first_node_.__next_"}, {"__p2_.__value_", "__size_"}, 0, 2, 0, 0},
};
// clang-format on

std::optional<uint64_t> offset_of(const Type& record,
                                  const std::array<std::string_view, 2>& paths) {
  if (paths[0].empty()) return std::nullopt;
  return field_at(record, {paths[0], paths[paths[1].empty() ? 0 : 1]})
      .transform([](const Member& field) { return field.offset.floor_bytes(); });
}

const Type* argument_of(const Type& type, unsigned index) {
  const Record* record = type.as_record();
  return record != nullptr && record->template_argument ? record->template_argument(index)
                                                        : nullptr;
}

// libc++ wraps the pairs of a map. From 21 on the wrapper is only a tag, and the comparer names the
// pair.
const Type* element_of_nodes(const Type& record, const NodeContainer& row) {
  const Type* value = argument_of(record, row.value_argument);
  if (value == nullptr ||
      !is_one_of(std_template(value->bare().name), "std::__value_type", "std::__hash_value_type"))
    return value;
  if (const auto pair = field_at(*value, {"__cc_", "__cc"})) return pair->type;
  const auto comparer = field_at(record, {"__value_comp_", "__hasher_"});
  const Type* pair = comparer ? argument_of(*comparer->type, 1) : nullptr;
  return pair != nullptr && std_template(pair->bare().name) == "std::pair" ? pair : nullptr;
}

std::optional<uint64_t> offset_of_buckets(const Type& record) {
  if (const std::optional<Member> plain = field_at(record, {"_M_buckets"}))
    return plain->offset.floor_bytes();
  const std::optional<Member> owner = field_at(record, {"__bucket_list_"});
  const std::optional<Member> pointer = owner ? pointer_inside(*owner->type) : std::nullopt;
  return pointer ? std::optional((owner->offset + pointer->offset).floor_bytes()) : std::nullopt;
}

// No real deque has more pieces, so a damaged one is not followed further.
constexpr uint64_t kMostPieces = uint64_t{1} << 26;

}  // namespace

const Type* pointee_of(const std::optional<Member>& pointer) {
  return pointer && pointer->type->bare().pointee ? &users_type(*pointer->type->bare().pointee())
                                                  : nullptr;
}

std::optional<Container> container_of(const Type& record) {
  const std::string name = std_template(record.name);
  if (name.empty() || !record.record) return std::nullopt;
  if (const auto pieces =
          name == "std::deque" ? field_at(record, {"__map_.__begin_"}) : std::nullopt) {
    const auto start = field_at(record, {"__start_"});
    const Type* piece = pointee_of(pieces);
    if (!start || piece == nullptr || !piece->bare().pointee) return std::nullopt;
    return Container{.kind = Container::Kind::kIndexedDeque,
                     .element = &users_type(*piece->bare().pointee()),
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
        .second = end->offset.floor_bytes(),
        .bound =
            name == "std::vector"
                ? field_at(record, {"_M_impl._M_end_of_storage", "__end_cap_", "__cap_"})
                      .transform([](const Member& field) { return field.offset.floor_bytes(); })
                : std::nullopt};
  }
  const auto* row = std::ranges::find(kNodeContainers, name, &NodeContainer::name);
  if (row == std::end(kNodeContainers)) return std::nullopt;
  const std::optional<uint64_t> link = offset_of(record, row->first_link);
  const Type* value = element_of_nodes(record, *row);
  if (!link || value == nullptr) return std::nullopt;
  const uint64_t word = record.target->pointer_size;
  return Container{
      .kind = row->kind,
      .element = &users_type(*value),
      .first = *link,
      .second = row->link_word * word,
      .node_header = round_up((row->header_words * word) + row->header_bytes, value->align),
      // libstdc++ has it just before the children, and libc++ just after them.
      .parent_link = (row->link_word > 0 ? row->link_word - 1 : 2) * word,
      .bound = offset_of(record, row->size),
      .buckets = offset_of_buckets(record)};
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

std::optional<Member> pointer_inside(const Type& type) {
  if (!is_library_name(type.bare().name) ||
      !is_one_of(leaf_name(type.bare().name), "unique_ptr", "shared_ptr", "weak_ptr",
                 "__normal_iterator", "__wrap_iter"))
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

// The count follows the control block's vtable pointer. libc++ keeps it in a long, less one.
std::optional<uint64_t> owners_of_shared(uint64_t control_block, Library library, Memory& memory) {
  const bool is_gnu = library == Library::kGnu;
  const ByteView count =
      memory.bytes(control_block + memory.word_size(), is_gnu ? 4 : memory.word_size());
  if (count.empty()) return std::nullopt;
  return static_cast<uint32_t>(read_unsigned(count, memory.target().order) + (is_gnu ? 0 : 1));
}

std::optional<SharedBlock> shared_block_of(const Type& record) {
  const std::string name = std_template(record.name);
  if (!is_one_of(name, "std::_Sp_counted_ptr_inplace", "std::__shared_ptr_emplace"))
    return std::nullopt;
  const auto storage =
      field_at(record, {"_M_impl._M_storage", "_M_storage", "_M_obj", "__storage_"});
  const Type* element = argument_of(record, 0);
  if (!storage || element == nullptr) return std::nullopt;
  return SharedBlock{element, storage->offset.floor_bytes(),
                     name.ends_with("inplace") ? Library::kGnu : Library::kLlvm};
}

// While it is unused, it is one free entry: its size, and a null link. Its size is 72,704 bytes up
// to GCC 12 and 73,728 after that, and a quarter of those on 32 bits.
bool is_exception_pool(AddressRange block, Memory& memory) {
  const uint64_t word = memory.word_size();
  const uint64_t size = memory.word(block.begin);
  return size >= 1024 * word * word && size <= 1200 * word * word && block.size() - size < 32 &&
         memory.word(block.begin + word) == 0;
}

}  // namespace padlens
