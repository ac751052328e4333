#include "value/stdlib/elements.h"

#include <set>

#include "model/parts.h"
#include "value/stdlib/containers.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// A red-black tree is at most twice as deep as a balanced one, and no size has more than 64 bits.
constexpr size_t kDeepestTree = 128;

class ElementReader {
 public:
  ElementReader(Memory& memory, uint64_t wanted, const Type& element)
      : memory_(memory), wanted_(wanted) {
    found_.type = &element;
  }

  Elements read(const Container& container, uint64_t address) && {
    if (container.has_nodes()) {
      read_nodes(container, address);
    } else {
      for_each_piece(container, address, memory_,
                     [&](AddressRange piece, uint64_t /*map_entry*/) { return add_run(piece); });
      found_.capacity = found_.count;
      if (container.bound)
        read_room(memory_.word(address + container.second),
                  memory_.word(address + *container.bound));
      if (container.kind != Container::Kind::kVector && !has_piece_)
        check_empty_deque(container, address);
    }
    return std::move(found_);
  }

  Elements read_view(uint64_t begin, uint64_t count) && {
    uint64_t size = 0;
    if (__builtin_mul_overflow(count, found_.type->size, &size)) found_.flaw = Flaw::kWildSize;
    if (found_.flaw == Flaw::kNone) add_run({begin, begin + size});
    found_.count = found_.capacity = count;
    return std::move(found_);
  }

  Elements read_bits(uint64_t begin, uint64_t count, uint64_t capacity) && {
    const uint64_t word = memory_.word_size();
    if (count > capacity) found_.flaw = Flaw::kWildSize;
    if (found_.flaw == Flaw::kNone)
      add_run({begin, begin + round_up((count / 8) + (count % 8 != 0 ? 1 : 0), word)});
    found_.count = count;
    found_.capacity = capacity;
    found_.are_bits = true;
    return std::move(found_);
  }

 private:
  // Returns false, for the walk to end.
  bool note(Flaw flaw) {
    if (found_.flaw == Flaw::kNone) found_.flaw = flaw;
    return false;
  }

  bool check_memory(uint64_t address, Flaw if_unmapped) {
    if (!memory_.bytes(address, 1).empty()) return true;
    return note(memory_.region_at(address) != nullptr ? Flaw::kUnreadable : if_unmapped);
  }

  bool add_run(AddressRange run) {
    has_piece_ = true;
    const uint64_t size = std::max<uint64_t>(found_.type->size, 1);
    if (run.end < run.begin) return note(Flaw::kWildSize);
    found_.count += run.size() / size;
    if (run.size() % size != 0) return note(Flaw::kWildSize);
    if (run.size() == 0) return true;
    if (!check_memory(run.begin, Flaw::kUnmapped) || !check_memory(run.end - 1, Flaw::kWildSize))
      return false;
    if (found_.runs.size() < wanted_) found_.runs.push_back(run);
    return true;
  }

  void read_room(uint64_t end, uint64_t bound) {
    const uint64_t size = std::max<uint64_t>(found_.type->size, 1);
    if (bound < end || (bound - end) % size != 0) {
      found_.flaw = Flaw::kWildSize;
      found_.runs.clear();
    } else if (found_.flaw == Flaw::kNone &&
               (bound == end || check_memory(bound - 1, Flaw::kWildSize))) {
      found_.spare = {end, bound};
      found_.capacity += (bound - end) / size;
    }
  }

  // A deque that gave no piece is empty, or has bounds too wild to follow. Only libc++'s has none
  // then.
  void check_empty_deque(const Container& deque, uint64_t address) {
    if (deque.kind == Container::Kind::kDeque ||
        memory_.word(address + deque.second + memory_.word_size()) != 0)
      note(Flaw::kWildSize);
  }

  void read_nodes(const Container& container, uint64_t address) {
    found_.are_nodes = true;
    container.kind == Container::Kind::kTree ? walk_tree(container, address)
                                             : walk_chain(container, address);
    const uint64_t claimed =
        container.bound ? memory_.word(address + *container.bound) : found_.count;
    if (claimed != found_.count) note(Flaw::kWrongCount);
    found_.count = found_.capacity = claimed;
  }

  bool is_node(uint64_t node) {
    return node % memory_.word_size() == 0 ? check_memory(node, Flaw::kBrokenLink)
                                           : note(Flaw::kBrokenLink);
  }

  void add_node(uint64_t node, const Container& container) {
    if (found_.count++ < wanted_)
      found_.runs.push_back(
          {node + container.node_header, node + container.node_header + found_.type->size});
  }

  void walk_chain(const Container& chain, uint64_t address) {
    uint64_t remembered = 0;
    for (uint64_t node = memory_.word(address + chain.first);
         !chain.is_end(node, address, memory_.word_size()) && is_node(node);
         node = memory_.word(node + chain.second)) {
      if (node == remembered) {
        note(Flaw::kCycle);
        std::set<uint64_t> seen;
        std::erase_if(found_.runs,
                      [&](AddressRange run) { return !seen.insert(run.begin).second; });
        return;
      }
      add_node(node, chain);
      if (std::has_single_bit(found_.count)) remembered = node;
    }
  }

  void walk_tree(const Container& tree, uint64_t address) {
    std::vector<uint64_t> ancestors;
    const auto visit = [&](this const auto& self, uint64_t node) -> bool {
      if (node == 0) return true;
      if (!is_node(node)) return false;
      if (!ancestors.empty() && memory_.word(node + tree.parent_link) != ancestors.back())
        return note(std::ranges::contains(ancestors, node) ? Flaw::kCycle : Flaw::kBrokenLink);
      const uint64_t left = memory_.word(node + tree.second);
      const uint64_t right = memory_.word(node + tree.second + memory_.word_size());
      if (ancestors.size() == kDeepestTree || (left == right && left != 0))
        return note(Flaw::kBrokenLink);
      memory_.prefetch(right);
      ancestors.push_back(node);
      if (!self(left)) return false;
      add_node(node, tree);
      if (!self(right)) return false;
      ancestors.pop_back();
      return true;
    };
    visit(memory_.word(address + tree.first));
  }

  Memory& memory_;
  uint64_t wanted_;
  Elements found_;
  bool has_piece_ = false;
};

std::optional<uint64_t> number_at(const Type& type, uint64_t address, Memory& memory,
                                  std::initializer_list<std::string_view> paths) {
  const std::optional<Member> field = field_at(type, paths);
  if (!field || field->type->size > sizeof(uint64_t) || field->type->as_record() != nullptr)
    return std::nullopt;
  return static_cast<uint64_t>(
      read_unsigned(memory.bytes(address + field->offset.floor_bytes(), field->type->size),
                    memory.target().order));
}

std::optional<Elements> read_bit_vector(const Type& type, uint64_t address, Memory& memory) {
  const Record& record = *type.as_record();
  const Type* element = record.template_argument ? record.template_argument(0) : nullptr;
  if (element == nullptr || !element->is(Kind::kBool)) return std::nullopt;
  const auto number = [&](std::initializer_list<std::string_view> paths) {
    return number_at(type, address, memory, paths);
  };
  const std::optional<uint64_t> begin = number({"_M_impl._M_start._M_p", "__begin_"});
  if (!begin) return std::nullopt;
  const auto end = number({"_M_impl._M_finish._M_p"});
  const auto odd_bits = number({"_M_impl._M_finish._M_offset"});
  const auto bound = number({"_M_impl._M_end_of_storage"});
  if (end && odd_bits && bound)
    return ElementReader(memory, 1, *element)
        .read_bits(*begin, ((*end - *begin) * 8) + *odd_bits, (*bound - *begin) * 8);
  const auto size = number({"__size_"});
  const auto words = number({"__cap_alloc_.__value_", "__cap_"});
  if (!size || !words) return std::nullopt;
  return ElementReader(memory, 1, *element)
      .read_bits(*begin, *size, *words * memory.word_size() * 8);
}

// A pointer and a count. A span of fixed size has that only in its name.
std::optional<Elements> read_view(const Type& type, uint64_t address, Memory& memory) {
  const std::string name = std_template(type.bare().name);
  if (!is_one_of(name, "std::span", "std::initializer_list", "std::valarray")) return std::nullopt;
  const std::optional<Member> start =
      field_at(type, {"_M_ptr", "_M_array", "_M_data", "__data_", "__data", "__begin_"});
  const Type* element = pointee_of(start);
  if (element == nullptr || element->size == 0) return std::nullopt;
  const uint64_t begin = memory.word(address + start->offset.floor_bytes());
  std::optional<uint64_t> count =
      number_at(type, address, memory,
                {"_M_extent._M_extent_value", "_M_len", "_M_size", "__size_", "__size"});
  if (const auto end = number_at(type, address, memory, {"__end_"}))
    count = (*end - begin) / element->size;
  if (const auto arguments = template_arguments(type.bare().name); !count && arguments.size() == 2)
    count = parse_number(arguments[1].substr(0, arguments[1].find_first_of("uU")));
  return count ? std::optional(ElementReader(memory, 1, *element).read_view(begin, *count))
               : std::nullopt;
}

}  // namespace

std::optional<uint64_t> Elements::address_of(uint64_t index) const {
  if (are_nodes) return index < runs.size() ? std::optional(runs[index].begin) : std::nullopt;
  for (const AddressRange run : runs) {
    const uint64_t length = run.size() / type->size;
    if (index < length) return run.begin + (index * type->size);
    index -= length;
  }
  return std::nullopt;
}

std::optional<bool> Elements::bit(uint64_t index, Memory& memory) const {
  const uint64_t per_word = uint64_t{8} * memory.word_size();
  if (index >= count || runs.empty()) return std::nullopt;
  return memory.read_word(runs.front().begin + (index / per_word * memory.word_size()))
      .transform([&](uint64_t word) { return (word >> (index % per_word) & 1) != 0; });
}

std::optional<Elements> read_elements(const Type& container, uint64_t address, Memory& memory,
                                      uint64_t wanted) {
  const LibraryKind kind = library_kind(container);
  if (kind != LibraryKind::kSequence && kind != LibraryKind::kMap) return std::nullopt;
  if (memory.bytes(address, container.size).empty()) return std::nullopt;
  // The class with the members may be a base or a member: a map has a tree, and a stack a deque.
  std::optional<Elements> found;
  walk_parts({&container}, [&](Trail trail) {
    const Type& type = trail.back().type->bare();
    const uint64_t at = address + trail.back().offset.floor_bytes();
    if (found || !type.record || !is_library_name(type.name)) return Selection::none();
    const std::optional<Container> layout = container_of(type);
    if (layout && !layout->element->is(Kind::kOpaque) && layout->element->size != 0)
      found = ElementReader(memory, wanted, *layout->element).read(*layout, at);
    if (!layout)
      found = std_template(type.name) == "std::vector" ? read_bit_vector(type, at, memory)
                                                       : read_view(type, at, memory);
    return layout ? Selection::none() : Selection();
  });
  return found;
}

Elements read_elements(const Container& layout, uint64_t address, Memory& memory) {
  return ElementReader(memory, UINT64_MAX, *layout.element).read(layout, address);
}

}  // namespace padlens
