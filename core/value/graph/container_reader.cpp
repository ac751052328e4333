#include "value/graph/container_reader.h"

#include "value/stdlib/states.h"

namespace padlens {

Route& ContainerReader::route_for(Site& site, Form form, uint64_t offset) {
  if (site.usual == nullptr || site.usual->form != form || site.usual->offset != offset)
    site.usual = &claims_.route(site.target, form, offset, site.origin);
  return *site.usual;
}

void ContainerReader::add_soon(const Storage& storage) {
  constexpr size_t kBatch = 16;
  // A string has its null even when it is empty.
  const uint64_t size_if_empty = storage.form == Form::kString ? storage.site->target->size() : 0;
  storage.site->slot->was_filled |= storage.elements.size() != size_if_empty;
  if (storage.elements.begin == 0) return;
  blocks_.prefetch(storage.elements.begin);
  if (!storage.site->target->slots.empty()) memory_.prefetch(storage.elements.begin);
  waiting_.push_back(storage);
  if (waiting_.size() == kBatch) flush();
}

bool ContainerReader::flush() {
  for (const Storage& storage : waiting_) claims_.prefetch_mark(storage.elements.begin);
  for (const Storage& storage : waiting_) add_storage(storage);
  const bool had_any = !waiting_.empty();
  waiting_.clear();
  return had_any;
}

void ContainerReader::add_storage(const Storage& storage) {
  const auto& [elements, site, form] = storage;
  const uint64_t size = site->target->size();
  if (size == 0 || elements.end < elements.begin || elements.size() % size != 0) return;
  const uint64_t count = elements.size() / size;
  const std::optional<HeapBlock> block = blocks_.block_at(elements.begin);
  const uint64_t offset = block ? elements.begin - block->range.begin : 0;
  // The older string of libstdc++ has three words before its text. Storage that starts anywhere
  // else in a block is from the program's own allocator.
  const bool has_block =
      block && elements.end <= block->range.end &&
      (offset == 0 || form == Form::kPiece || (form == Form::kString && offset == 3 * word_));
  if (has_block && !is_of_container(claims_.route_of(block->number).form)) {
    claims_.claim(*block, route_for(*site, form, offset), count);
  } else if (!site->target->is_plain() &&
             !(has_block && claims_.route_of(block->number).shape == site->target)) {
    claims_.add_loose(elements.begin, count, *site->target, site->origin);
  }
}

void ContainerReader::add_vector(AddressRange elements, Site& site) {
  site.target = &shapes_.target_of(*site.slot);
  add_soon({elements, &site, Form::kVector});
}

void ContainerReader::add_index(uint64_t address, Site& site) {
  const std::optional<HeapBlock> block = blocks_.block_at(address);
  if (block && !is_of_container(claims_.route_of(block->number).form))
    claims_.claim(*block, claims_.route(site.target, Form::kBuckets, 0, site.origin), 0);
}

// A deque whose map has been freed has been destroyed, or is damaged.
void ContainerReader::add_deque(uint64_t address, Site& site) {
  std::optional<HeapBlock> map;
  for_each_piece(site.slot->container, address, memory_, [&](AddressRange piece, uint64_t entry) {
    claims_.tick();
    if (!map) map = blocks_.block_at(entry);
    if (map ? !map->range.contains(entry) : blocks_.manages(entry) || memory_.word(entry) == 0)
      return false;
    site.slot->was_filled |= piece.size() != 0;
    add_index(entry, site);
    add_storage({piece, &site, Form::kPiece});
    return true;
  });
}

// Returns false if there can be no node there, or it is known, as in a cycle.
bool ContainerReader::add_node(uint64_t node, Site& site) {
  const uint64_t header = site.slot->container.node_header;
  const uint64_t size = header + site.target->size();
  const std::optional<HeapBlock> block = blocks_.block_at(node);
  // A hash table's node may have the hash after the element.
  if (!block || block->range.begin != node || size > block->size() ||
      (block->size() != site.usual_size &&
       !block->allocator->may_give(std::min(round_up(size, word_) + word_, block->size()),
                                   block->size())))
    return node % word_ == 0 && claims_.add_loose(node + header, 1, *site.target, site.origin);
  if (claims_.route_of(block->number).form == Form::kNode) return false;
  claims_.tick();
  site.usual_size = block->size();
  claims_.claim(*block, route_for(site, Form::kNode, header), 1);
  return true;
}

// Several links are followed before their blocks are looked up, so that those fetches overlap.
void ContainerReader::add_chain(uint64_t address, Site& site, uint64_t node) {
  const Container& container = site.slot->container;
  std::array<uint64_t, 16> batch;  // NOLINT(*-member-init): each is set before it is read.
  while (!container.is_end(node, address, word_)) {
    size_t count = 0;
    for (; count < batch.size() && !container.is_end(node, address, word_); ++count) {
      blocks_.prefetch(node);
      if (count > 0) claims_.prefetch_mark(batch.at(count - 1));
      batch.at(count) = std::exchange(node, memory_.word(node + container.second));
    }
    for (const uint64_t next : std::span(batch).first(count)) {
      if (!add_node(next, site)) return;
    }
  }
}

// A hash table's nodes are one chain, in which each step misses the cache. Its buckets point into
// that chain at many places, and from those the nodes can be fetched ahead.
void ContainerReader::add_buckets(uint64_t address, Site& site) {
  constexpr uint64_t kManyBuckets = 1024;
  constexpr uint64_t kAhead = 16;
  const Container& container = site.slot->container;
  const uint64_t field = address + container.buckets.value_or(0);
  const uint64_t buckets = memory_.word(field);
  const uint64_t count = memory_.word(field + word_);
  const std::optional<HeapBlock> block = blocks_.block_at(buckets);
  // A table with one bucket has it inside.
  if (!block || block->range.begin != buckets || block->range.contains(address) ||
      is_of_container(claims_.route_of(block->number).form))
    return;
  add_index(buckets, site);
  if (count < kManyBuckets || count > block->size() / word_) return;
  std::vector<uint64_t> nodes;
  nodes.reserve(count);
  const auto add_to = [&](std::vector<uint64_t>& list, uint64_t link) {
    const uint64_t node = memory_.word(link);
    if (!container.is_end(node, address, word_)) list.push_back(node);
  };
  for (uint64_t bucket = 0; bucket < count; ++bucket) add_to(nodes, buckets + (bucket * word_));
  // Each round takes one more step from every place, until it meets a node that is known.
  for (std::vector<uint64_t> next; !nodes.empty(); nodes = std::exchange(next, {})) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (i + kAhead < nodes.size()) {
        blocks_.prefetch(nodes[i + kAhead]);
        memory_.prefetch(nodes[i + kAhead] + container.second);
        claims_.prefetch_mark(nodes[i + (kAhead / 2)]);
      }
      if (add_node(nodes[i], site)) add_to(next, nodes[i] + container.second);
    }
  }
}

// Breadth first, so that nodes can be fetched ahead.
void ContainerReader::add_tree(Site& site, uint64_t root) {
  constexpr size_t kAhead = 8;
  const uint64_t children = site.slot->container.second;
  for (nodes_.push_back(root); !nodes_.empty(); nodes_.pop_front()) {
    const uint64_t node = nodes_.front();
    if (nodes_.size() > kAhead) {
      memory_.prefetch(nodes_[kAhead] + children);
      blocks_.prefetch(nodes_[kAhead]);
      claims_.prefetch_mark(nodes_[kAhead / 2]);
    }
    if (!add_node(node, site)) continue;
    for (const uint64_t link : {node + children, node + children + word_}) {
      if (const uint64_t child = memory_.word(link)) nodes_.push_back(child);
    }
  }
}

void ContainerReader::add_nodes(uint64_t address, Site& site) {
  const Container& container = site.slot->container;
  if (container.buckets) add_buckets(address, site);
  const uint64_t first = memory_.word(address + container.first);
  if (container.is_end(first, address, word_)) return;
  site.slot->was_filled = true;
  container.kind == Container::Kind::kTree ? add_tree(site, first)
                                           : add_chain(address, site, first);
}

void ContainerReader::add_choice(uint64_t address, const Site& site) {
  const Type& choice = *site.slot->type;
  const ByteView bytes = memory_.bytes(address, choice.size);
  if (bytes.empty()) return;
  Content content({{bytes.begin(), bytes.end()}});
  const std::optional<ChoiceState> state = choice_state({&choice, {}}, content);
  if (state && state->active)
    claims_.add_held(address + state->active->offset.floor_bytes(),
                     shapes_.of(*state->active->type), site.origin);
}

void ContainerReader::add_elements(uint64_t address, Site& site) {
  const uint64_t at = address + site.offset;
  const Slot& slot = *site.slot;
  const Container& container = slot.container;
  if (site.kind == Slot::Kind::kChoice) return add_choice(at, site);
  if (site.target == nullptr) site.target = &shapes_.target_of(slot);
  if (site.kind == Slot::Kind::kString) {
    add_soon({slot.string->outside_text(at, memory_), &site, Form::kString});
  } else if (site.kind == Slot::Kind::kArray) {
    claims_.queue(at, slot.count, route_for(site, Form::kArray, 0));
  } else if (container.kind == Container::Kind::kVector) {
    add_soon({{memory_.word(at + container.first), memory_.word(at + container.second)},
              &site,
              Form::kVector});
  } else if (container.has_nodes()) {
    add_nodes(at, site);
  } else {
    add_deque(at, site);
  }
}

}  // namespace padlens
