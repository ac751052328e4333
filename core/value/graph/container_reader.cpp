#include "value/graph/container_reader.h"

#include "value/stdlib/states.h"

namespace padlens {

void ContainerReader::add_range(uint64_t begin, uint64_t end, const Shape& element) {
  const uint64_t size = element.type->size;
  if (size == 0 || end < begin || (end - begin) % size != 0) return;
  if (const auto block = heap_.block_at(begin)) heap_.mark_reached(*block);
  if (begin != end) claims_.add(begin, element, (end - begin) / size, 0);
}

// Pointers into the spare capacity, such as end(), lead to no object.
void ContainerReader::add_vector(uint64_t begin, uint64_t end, const Shape& element) {
  add_range(begin, end, element);
  const std::optional<AddressRange> block = heap_.block_at(begin);
  if (block && block->begin == begin && block->contains(end))
    claims_.add_vacancy({end, block->end});
}

// A deque whose map is no block in use has been destroyed, or is damaged.
void ContainerReader::add_deque(uint64_t address, const Container& deque, const Shape& element) {
  std::optional<AddressRange> map;
  for_each_piece(deque, address, memory_, [&](AddressRange piece, uint64_t map_entry) {
    if (!map) map = heap_.block_at(map_entry);
    if (!map || !map->contains(map_entry)) return false;
    heap_.mark_reached(*map);
    add_range(piece.begin, piece.end, element);
    return true;
  });
}

void ContainerReader::add_nodes(uint64_t address, const Slot& slot) {
  const Container& container = slot.container;
  // Breadth first, so that a tree's nodes can be fetched ahead.
  constexpr size_t kAhead = 8;
  nodes_.assign(1, memory_.word(address + container.first));
  for (; !nodes_.empty(); nodes_.pop_front()) {
    const uint64_t node = nodes_.front();
    if (nodes_.size() > kAhead) memory_.prefetch(nodes_[kAhead]);
    if (container.is_end(node, address, word_) || !claims_.add_node(node)) continue;
    claims_.add(node + container.node_header, shapes_.target_of(slot), 1, container.node_header);
    for (unsigned side = 0; side < (container.kind == Container::Kind::kTree ? 2 : 1); ++side) {
      if (const uint64_t next = memory_.word(node + container.second + (side * word_)))
        nodes_.push_back(next);
    }
  }
}

void ContainerReader::add_choice(uint64_t address, const Type& choice) {
  const ByteView bytes = memory_.bytes(address, choice.size);
  if (bytes.empty()) return;
  Content content({{bytes.begin(), bytes.end()}});
  const std::optional<ChoiceState> state = choice_state({&choice, {}}, content);
  if (!state || !state->active) return;
  const Shape& held = shapes_.of(*state->active->type);
  claims_.add_held(address + state->active->offset.floor_bytes(), held);
}

void ContainerReader::add_elements(uint64_t address, const Slot& slot) {
  const uint64_t at = address + slot.offset;
  const Container& container = slot.container;
  if (slot.kind == Slot::Kind::kArray) {
    claims_.add_pending(at, slot.count, *slot.target);
  } else if (slot.kind == Slot::Kind::kChoice) {
    add_choice(at, *slot.type);
  } else if (container.has_nodes()) {
    add_nodes(at, slot);
  } else if (container.kind == Container::Kind::kVector) {
    add_vector(memory_.word(at + container.first), memory_.word(at + container.second),
               shapes_.target_of(slot));
  } else {
    add_deque(at, container, shapes_.target_of(slot));
  }
}

}  // namespace padlens
