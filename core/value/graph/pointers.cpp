#include "value/graph/pointers.h"

namespace padlens {

// Programs keep flags in the bits that alignment leaves free, and in the top sixteen.
std::optional<HeapBlock> PointerFollower::untagged(uint64_t& pointer, uint64_t alignment) {
  const uint64_t plain = pointer & (UINT64_MAX >> 16) & -alignment;
  const std::optional<HeapBlock> block = blocks.block_at(plain);
  const bool has_only_low_flags = plain >> 3 == pointer >> 3;
  if (has_only_low_flags || (block && plain == block->range.begin)) {
    pointer = plain;
    return block;
  }
  return blocks.block_at(pointer);
}

void PointerFollower::follow(const Lead& lead) {
  Site& site = *lead.site;
  if (const uint32_t number = blocks.number_at(lead.pointer); number != BlockList::kNone)
      [[likely]] {
    const Route& known = claims.route_of(number);
    if (known.shape != nullptr) {
      if (known.number == site.agreeable_label || (known.shape == site.target && known.offset == 0))
        return;
    } else if (const AddressRange range = blocks.range_of(number);
               range.size() == site.usual_size && site.usual_size != 0) {
      ++site.exact_fits;
      return claims.claim({number, range}, *site.usual, 0);
    }
  }
  if (site.kind == Slot::Kind::kUnion) return follow_untyped(lead);
  if (site.target == nullptr) site.target = &shapes.target_of(*site.slot);
  const Shape& target = *site.target;
  if (target.type->is_function) return;
  if (says_nothing(target) || (site.hint != nullptr && is_hint_for(lead, target)))
    return follow_untyped(lead);
  std::optional<HeapBlock> block = blocks.block_at(lead.pointer);
  if (target.is_plain()) return block ? follow_plain(lead, *block) : void();
  Lead plain = lead;
  const uint64_t alignment = std::min<uint64_t>(target.type->align, memory.word_size());
  if (!block || lead.pointer % alignment != 0) block = untagged(plain.pointer, alignment);
  if (plain.pointer % alignment != 0) return;
  if (!target.is_dynamic) return follow_object(plain, target, block);
  const VtableIndex::Vtable vtable = vtables.at(memory.word(plain.pointer));
  if (vtable.shape == nullptr) return block ? claims.hold(*block, site.origin) : void();
  plain.pointer -= vtable.offset;
  follow_object(plain, *vtable.shape, vtable.offset == 0 ? block : blocks.block_at(plain.pointer));
}

// A hint does not take the place of a declared type where the block cannot be what it names. One
// that starts with the declared type is weighed with the other records that do.
bool PointerFollower::is_hint_for(const Lead& lead, const Shape& declared) {
  const Shape& hint = *lead.site->hint;
  const std::optional<HeapBlock> block = blocks.block_at(lead.pointer);
  if (declared.is_plain()) return true;
  return &hint != &declared && block && block->range.begin == lead.pointer &&
         block->allocator->may_give(hint.size(), block->size()) &&
         !shapes.holds(hint, 0, declared) && !is_alone(declared, *block) &&
         fit.is_plausible(hint, lead.pointer, *block);
}

void PointerFollower::follow_untyped(const Lead& lead) {
  Lead plain = lead;
  const std::optional<HeapBlock> block = untagged(plain.pointer, 1);
  // Inference is for whole blocks, so a hint alone finds the objects in a pool.
  const Shape* hint = lead.site->hint;
  if (hint != nullptr && hint->is_record && lead.pointer % hint->type->align == 0 &&
      (block ? plain.pointer != block->range.begin && is_far_larger(*block, *hint)
             : !blocks.manages(lead.pointer)))
    return add_loose(plain, *hint, block, Evidence::kInferred);
  if (!block || (claims.route_of(block->number).shape == nullptr &&
                 follow_vtable(plain.pointer, *lead.site) != nullptr))
    return;
  guesser_.add_untyped(plain, *block);
}

const Shape* PointerFollower::follow_vtable(uint64_t address, Site& site) {
  const uint64_t pointer = vtables.empty() ? 0 : memory.word(address);
  if (!vtables.covers(pointer)) return nullptr;
  const VtableIndex::Vtable vtable = vtables.at(pointer);
  if (vtable.shape == nullptr) return nullptr;
  // The vtable is proof, however the block was found.
  site.origin.evidence = Evidence::kProved;
  const uint64_t start = address - vtable.offset;
  follow_object({start, &site}, *vtable.shape, blocks.block_at(start));
  return vtable.shape;
}

// A pointer to numbers or characters may also be one to the bytes of anything.
void PointerFollower::follow_plain(const Lead& lead, const HeapBlock& block) {
  Site& site = *lead.site;
  const Route& known = claims.route_of(block.number);
  if (known.shape != nullptr) {
    site.agreeable_label = known.number;
  } else if (lead.pointer != block.range.begin) {
    guesser_.add_untyped(lead, block);
  } else {
    if (site.usual == nullptr)
      site.usual = &claims.route(site.target, Form::kArray, 0, site.origin);
    claims.claim(block, *site.usual, block.size() / site.target->size());
  }
}

// Whether the block has room for just one of these, with nothing after it.
bool PointerFollower::is_alone(const Shape& shape, const HeapBlock& block) {
  return block.allocator->rounds_to(shape.size(), block.size()) &&
         block.size() < 2 * shape.size() &&
         (shape.tail == nullptr || shape.tail_offset + shape.tail->size() > block.size());
}

bool PointerFollower::has_room_for_outer(const Shape& shape, uint64_t offset,
                                         const HeapBlock& block) {
  if (shape.is_dynamic) return false;
  return std::ranges::any_of(records.around(shape), [&](const RecordIndex::Outer& outer) {
    return (outer.offset == offset || outer.offset == 0) && outer.type->size > shape.size() &&
           offset - outer.offset + outer.type->size <= block.size();
  });
}

// Whether the block's label already accounts for such an object there, or rules one out.
bool PointerFollower::is_explained(const Lead& lead, const Shape& shape, const HeapBlock& block) {
  const Route& known = claims.route_of(block.number);
  if (known.shape == nullptr || (known.shape->is_plain() && known.form != Form::kString))
    return false;
  if (is_of_container(known.form)) return true;
  const std::optional<Sighting> row = claims.known_at(lead.pointer, block);
  if (!row || row->shape->is_plain()) return false;
  if (!shapes.holds(*row->shape, (lead.pointer - row->address) % row->shape->size(), shape))
    return lead.pointer != block.range.begin + known.offset;
  if (lead.pointer == block.range.begin && !shape.is_dynamic)
    lead.site->agreeable_label = known.number;
  return true;
}

// Two pointers disagree on a block. If neither type is a part of the other, one of the pointers is
// stale, and the content decides.
bool PointerFollower::displaces(const Shape& shape, const HeapBlock& block) {
  const Route& known = claims.route_of(block.number);
  if (known.shape == nullptr || known.shape->is_plain()) return true;
  if (!contests_.emplace(block.number, shape.number).second) return false;
  if (shape.is_dynamic || shapes.holds(shape, known.offset, *known.shape)) return true;
  const uint64_t start = block.range.begin;
  return !known.shape->is_dynamic && shape.is_record &&
         fit.with_tail(shape, start, block, 1).total >
             fit.with_tail(*known.shape, start + known.offset, block, 1).total;
}

void PointerFollower::follow_object(const Lead& lead, const Shape& shape,
                                    const std::optional<HeapBlock>& block) {
  Site& site = *lead.site;
  if (shape.shared) {
    const uint64_t address = lead.pointer + shape.shared->offset;
    const Shape& element = shapes.of(*shape.shared->element);
    const uint64_t count = std::min<uint64_t>(
        owners_of_shared(lead.pointer, shape.shared->library, memory).value_or(0), 1);
    if (!block || block->range.begin != lead.pointer || block->size() < shape.size()) {
      claims.add_loose(address, count, element, site.origin);
    } else if (claims.route_of(block->number).form != Form::kNode) {
      claims.claim(*block, claims.route(&element, Form::kNode, shape.shared->offset, site.origin),
                   count);
    }
    return;
  }
  if (!block) {
    const std::optional<Sighting> variable = claims.known_at(lead.pointer, block);
    if (!variable || variable->shape->is_plain()) add_loose(lead, shape, block);
    return;
  }
  // C programs also point to smaller records that start alike.
  if (shape.size() > block->range.end - lead.pointer)
    return claims.route_of(block->number).shape == nullptr ? claims.skip_pointer() : void();
  if (is_explained(lead, shape, *block)) return;
  const bool is_at_start = lead.pointer == block->range.begin;
  if (!is_at_start || !shape.is_record || !is_alone(shape, *block)) {
    (is_at_start ? at_starts_ : inside_).push_back({lead, &shape});
    return;
  }
  if (!displaces(shape, *block)) return;
  ++site.exact_fits;
  if (site.usual == nullptr || site.usual->shape != &shape || site.usual->origin != site.origin)
    site.usual = &claims.route(&shape, Form::kObject, 0, site.origin);
  claims.claim(*block, *site.usual, 0);
  // In C, the size class may also have room for a record that starts with this one.
  if (!shape.type->as_record()->is_cxx() && has_room_for_outer(shape, 0, *block)) {
    guesser_.add_inner(lead, shape, *block);
  } else if (&shape == site.target && !shape.is_dynamic) {
    site.usual_size = block->size();
  }
}

bool PointerFollower::settle_next() {
  std::deque<Waiting>& queue = at_starts_.empty() ? inside_ : at_starts_;
  if (queue.empty()) return false;
  const Waiting next = queue.front();
  queue.pop_front();
  claims.tick();
  settle(next.lead, *next.shape);
  return true;
}

void PointerFollower::settle(const Lead& lead, const Shape& shape) {
  const std::optional<HeapBlock> block = blocks.block_at(lead.pointer);
  if (!block || is_explained(lead, shape, *block)) return;
  const uint64_t offset = lead.pointer - block->range.begin;
  const Route& known = claims.route_of(block->number);
  if (known.shape != nullptr && !known.shape->is_plain()) {
    const bool is_rival = offset == known.offset;
    const bool is_around =
        offset < known.offset && shapes.holds(shape, known.offset - offset, *known.shape);
    if (!is_rival && !is_around) return add_loose(lead, shape, block);
    if (offset == 0 ? !displaces(shape, *block)
                    : !is_around && !shapes.holds(shape, 0, *known.shape))
      return;
  }
  if (!shape.is_record || (known.shape != nullptr && known.shape->is_plain()) ||
      !has_room_for_outer(shape, offset, *block))
    return settle_as_declared(lead, shape, *block);
  // It is walked now, as it may be a link in a list.
  claims.claim(*block, claims.route(&shape, Form::kObject, offset, lead.site->origin), 0);
  guesser_.add_inner(lead, shape, *block);
}

void PointerFollower::add_loose(const Lead& lead, const Shape& shape,
                                const std::optional<HeapBlock>& block, Evidence evidence) {
  Origin origin = lead.site->origin;
  origin.evidence = std::min(origin.evidence, evidence);
  if (block) claims.hold(*block, origin);
  if (claims.is_loose(lead.pointer, shape)) return;
  if (!shape.is_dynamic && !fit.may_be_at(shape, lead.pointer, origin.evidence))
    return claims.skip_pointer();
  if (!claims.add_loose(lead.pointer, 1, shape, origin) || !block || !shape.is_record) return;
  // A large block with several objects is a pool, and not the first of them.
  const Route& known = claims.route_of(block->number);
  if (known.form == Form::kObject && is_far_larger(*block, *known.shape) &&
      (known.shape->tail == nullptr || known.shape->tail->is_plain())) {
    claims.claim(*block, claims.route(nullptr, Form::kUnknown, 0, known.origin), 0);
    claims.add_loose(block->range.begin + known.offset, 1, *known.shape, known.origin);
  }
}

void PointerFollower::claim_object(const HeapBlock& block, const Shape& shape, uint64_t offset,
                                   Origin origin) {
  const uint64_t address = block.range.begin + offset;
  const uint64_t count = shape.tail != nullptr
                             ? lengths
                                   .of({*shape.tail, address + shape.tail_offset, block, &shape,
                                        address, shape.tail_offset})
                                   .count
                             : 0;
  claims.claim(block, claims.route(&shape, Form::kObject, offset, origin), count);
}

bool PointerFollower::claim_array(const Lead& lead, const Shape& shape, const HeapBlock& block,
                                  Origin origin) {
  const Site& site = *lead.site;
  const uint64_t offset = lead.pointer - block.range.begin;
  const uint64_t word = memory.word_size();
  ArrayLength length;
  if (offset == 0) {
    length = lengths.of({shape, lead.pointer, block, site.owner, lead.owner, site.offset});
  } else if (offset == std::max<uint64_t>(word, shape.type->align)) {
    // new[] puts the count before the elements if they have a destructor.
    const uint64_t count = memory.word(lead.pointer - word);
    if (count <= block.size() / shape.size() &&
        block.allocator->may_give(offset + (count * shape.size()), block.size()))
      length = {count, true};
  }
  // A block that is known as bytes is more likely a pool.
  const Route& known = claims.route_of(block.number);
  const bool needs_proof = known.shape != nullptr && known.shape->is_plain();
  // A site whose blocks are mostly single objects may get one that is a little too large.
  const bool may_be_single = shape.is_record && site.exact_fits > site.other_fits &&
                             block.allocator->may_give(shape.size(), block.size());
  if (length.count == 0 || (!length.is_confirmed && (needs_proof || may_be_single ||
                                                     (shape.is_record && length.count == 1))))
    return false;
  // With no length to go by, records that fill only a part of the block may be the start of a pool.
  if (shape.is_record && !length.is_confirmed &&
      !block.allocator->may_give(length.count * shape.size(), block.size())) {
    claims.claim(block, claims.route(nullptr, Form::kUnknown, 0, origin), 0);
    claims.add_loose(lead.pointer, length.count, shape, origin);
    return true;
  }
  claims.claim(block, claims.route(&shape, Form::kArray, offset, origin), length.count);
  return true;
}

void PointerFollower::settle_as_declared(const Lead& lead, const Shape& shape,
                                         const HeapBlock& block) {
  // What an interpreter or a counted pointer keeps before an object is at most this long.
  constexpr uint64_t kLongestPrefix = 64;
  Site& site = *lead.site;
  const uint64_t offset = lead.pointer - block.range.begin;
  const Route& known = claims.route_of(block.number);
  Origin origin = site.origin;
  // The pointee may itself have been inferred.
  if (known.shape == &shape) origin.evidence = known.origin.evidence;
  const bool has_tail = shape.tail != nullptr;
  const bool is_array = !has_tail && claim_array(lead, shape, block, origin);
  site.other_fits += is_array ? 1 : 0;
  if (is_array) return;
  const bool is_pool = known.shape != nullptr && known.shape->is_plain();
  const bool fills_block = block.allocator->may_give(offset + shape.size(), block.size());
  // Whatever follows an object at the start of a block is taken to belong to it.
  const bool is_own_block =
      offset == 0 ? fills_block || (!is_pool && (has_tail || !is_far_larger(block, shape)))
                  : offset <= kLongestPrefix && !is_pool &&
                        offset % (2 * memory.word_size()) == 0 && (fills_block || has_tail);
  if (shape.is_record && is_own_block) return claim_object(block, shape, offset, origin);
  if (known.shape == &shape && known.offset == offset)
    claims.claim(block, claims.route(nullptr, Form::kUnknown, 0, known.origin), 0);
  add_loose(lead, shape, block, origin.evidence);
  if (!shape.is_record && !is_pool) guesser_.add_untyped(lead, block);
}

}  // namespace padlens
