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

// An iterator is a position, the bounds of its piece, and that piece's place in the map.
void ContainerReader::add_deque(uint64_t first, uint64_t last, const Shape& element) {
  const uint64_t piece_size = image_.word(first + (2 * word_)) - image_.word(first + word_);
  const uint64_t first_piece = image_.word(first + (3 * word_));
  const uint64_t last_piece = image_.word(last + (3 * word_));
  const std::optional<AddressRange> map = heap_.block_at(first_piece);
  if (!map || !map->contains(last_piece)) return;
  heap_.mark_reached(*map);
  for (uint64_t piece = first_piece; piece <= last_piece; piece += word_) {
    add_range(image_.word(piece == first_piece ? first : piece),
              piece == last_piece ? image_.word(last) : image_.word(piece) + piece_size, element);
  }
}

void ContainerReader::add_indexed_deque(uint64_t pieces, uint64_t first, uint64_t count,
                                        const Shape& element) {
  const uint64_t size = std::max<uint64_t>(element.type->size, 1);
  const uint64_t per_piece = size < 256 ? 4096 / size : 16;
  const std::optional<AddressRange> map = heap_.block_at(pieces);
  if (!map) return;
  heap_.mark_reached(*map);
  for (uint64_t index = first, run = 0; index - first < count; index += run) {
    const uint64_t link = pieces + (index / per_piece * word_);
    if (!map->contains(link)) return;
    run = std::min(per_piece - (index % per_piece), count - (index - first));
    const uint64_t begin = image_.word(link) + (index % per_piece * size);
    add_range(begin, begin + (run * size), element);
  }
}

void ContainerReader::add_nodes(uint64_t link, const Slot& slot) {
  // Breadth first, so that a tree's nodes can be fetched ahead.
  constexpr size_t kAhead = 8;
  nodes_.assign(1, image_.word(link));
  for (; !nodes_.empty(); nodes_.pop_front()) {
    const uint64_t node = nodes_.front();
    if (nodes_.size() > kAhead) image_.prefetch(nodes_[kAhead]);
    const bool is_home = node == 0 || node - (link - slot.second) <= 2 * word_;
    if (is_home || !claims_.add_node(node)) continue;
    claims_.add(node + slot.node_header, shapes_.target_of(slot), 1, slot.node_header);
    for (unsigned side = 0; side < (slot.kind == Slot::Kind::kTree ? 2 : 1); ++side) {
      if (const uint64_t next = image_.word(node + slot.second + (side * word_)))
        nodes_.push_back(next);
    }
  }
}

void ContainerReader::add_choice(uint64_t address, const Type& choice) {
  const ByteView bytes = image_.bytes(address, choice.size);
  if (bytes.empty()) return;
  Content content({{bytes.begin(), bytes.end()}});
  const std::optional<ChoiceState> state = choice_state({&choice, {}}, content);
  if (!state || !state->active) return;
  const Shape& held = shapes_.of(*state->active->type);
  claims_.add_held(address + state->active->offset.floor_bytes(), held);
}

void ContainerReader::add_elements(uint64_t address, const Slot& slot) {
  const uint64_t at = address + slot.offset;
  switch (slot.kind) {
    case Slot::Kind::kPointer:
      break;
    case Slot::Kind::kArray:
      claims_.add_pending(at, slot.count, *slot.target);
      break;
    case Slot::Kind::kChoice:
      add_choice(at, *slot.type);
      break;
    case Slot::Kind::kVector:
      add_vector(image_.word(at), image_.word(address + slot.second), shapes_.target_of(slot));
      break;
    case Slot::Kind::kDeque:
      add_deque(at, address + slot.second, shapes_.target_of(slot));
      break;
    case Slot::Kind::kIndexedDeque:
      add_indexed_deque(image_.word(at), image_.word(address + slot.second),
                        image_.word(address + slot.second + word_), shapes_.target_of(slot));
      break;
    case Slot::Kind::kChain:
    case Slot::Kind::kTree:
      add_nodes(at, slot);
      break;
  }
}

}  // namespace padlens
