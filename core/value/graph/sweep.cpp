#include "value/graph/sweep.h"

#include <fmt/core.h>

#include "model/holders.h"
#include "value/stdlib/names.h"

namespace padlens {
namespace {

// `taken` is sorted.
std::vector<AddressRange> without(AddressRange range, const std::vector<AddressRange>& taken) {
  std::vector<AddressRange> pieces;
  for (auto next = std::ranges::upper_bound(taken, range.begin, {}, &AddressRange::end);
       next != taken.end() && next->begin < range.end; ++next) {
    if (next->begin > range.begin) pieces.push_back({range.begin, next->begin});
    range.begin = next->end;
  }
  if (range.begin < range.end) pieces.push_back(range);
  return pieces;
}

std::string member_path(const Type& type, uint64_t offset) {
  const std::vector<Holder> holders = holders_of(type, Bits::of_bytes(offset), is_library_internal);
  if (holders.empty() || holders.front().type == nullptr) return "";
  // All elements of an array are one holder.
  std::string path;
  for (bool is_in_index = false; const char character : holders.front().path) {
    if (!is_in_index && character != '[') path += character;
    is_in_index = character == '[' || (is_in_index && character != ']');
  }
  return path.starts_with('.') ? path.substr(1) : path;
}

}  // namespace

std::string holder_name(const Type& record, uint64_t offset) {
  if (record.as_record() == nullptr || is_library_name(record.name) ||
      (record.is_anonymous && !record.is_typedef))
    return "";
  const std::string path = member_path(record, offset);
  return path.empty() ? record.name : record.name + "." + path;
}

std::vector<RootRange> root_ranges(AddressSpace& space, Program& program, const Heap& heap,
                                   const std::vector<ThreadStack>& threads) {
  std::vector<AddressRange> all_taken = heap.blocks.area_ranges();
  all_taken.append_range(heap.bookkeeping);
  for (const Region& dead : space.dead_stacks()) all_taken.push_back(dead.range);
  std::ranges::sort(all_taken, {}, &AddressRange::begin);
  std::vector<AddressRange> taken;
  for (const AddressRange range : all_taken) {
    if (taken.empty() || range.begin > taken.back().end) taken.push_back(range);
    taken.back().end = std::max(taken.back().end, range.end);
  }
  std::vector<RootRange> ranges;
  for (const Region& region : space.memory().regions()) {
    if (!region.is_writable || !space.memory().read_word(region.range.begin)) continue;
    for (const AddressRange piece : without(region.range, taken)) {
      const auto thread = std::ranges::find_if(
          threads, [&](const ThreadStack& stack) { return piece.contains(stack.stack_pointer); });
      if (program.module_at(piece.begin) != nullptr) {
        ranges.push_back({RootRange::Kind::kGlobals, piece});
      } else if (thread != threads.end()) {
        ranges.push_back({RootRange::Kind::kStack, piece, thread->id});
      } else {
        ranges.push_back({RootRange::Kind::kMapping, piece});
      }
    }
  }
  std::ranges::stable_sort(ranges, {}, &RootRange::kind);
  return ranges;
}

template <typename Visit>
void Sweep::for_each_word(AddressRange range, const Visit& visit) {
  constexpr uint64_t kPiece = 16 * kSmallestPage;
  const uint64_t word = memory.word_size();
  for (uint64_t at = round_up(range.begin, word); at + word <= range.end;) {
    const uint64_t last = std::min(range.end - word, at + kPiece);
    claims.tick(1 + ((last - at) / 64));
    for (; at <= last; at += word) visit(at, memory.word(at));
  }
}

std::optional<HeapBlock> Sweep::unclaimed_block(uint64_t word) {
  const uint64_t untagged = word & (UINT64_MAX >> 16);
  const std::optional<HeapBlock> block = blocks.block_at(untagged);
  return block && !claims.is_claimed(block->number) &&
                 (untagged == word || untagged == block->range.begin)
             ? block
             : std::nullopt;
}

Site& Sweep::site_for(Origin origin, bool can_take_hint) {
  Site*& site = sites_by_origin_[{origin, can_take_hint}];
  if (site == nullptr)
    site = &sites_.emplace_back(Site{.origin = origin,
                                     .can_take_hint = can_take_hint,
                                     .is_foreign = foreign_holders_.contains(origin.holder),
                                     .hint = can_take_hint ? claims.hint_for(origin) : nullptr});
  return *site;
}

// What a block of no known type holds is charged to the holder of that block.
Site& Sweep::site_in(const HeapBlock& block, uint64_t address) {
  const Route& label = claims.route_of(block.number);
  const std::optional<Sighting> row = claims.known_at(address, block);
  const Shape* shape = row && row->shape->is_record ? row->shape : nullptr;
  const uint64_t offset = shape != nullptr ? (address - row->address) % shape->size() : 0;
  Site*& site = sites_by_member_[{label.number, shape, offset}];
  if (site != nullptr) return *site;
  const std::string name = shape != nullptr              ? holder_name(*shape->type, offset)
                           : label.form == Form::kObject ? label.shape->type->name
                                                         : "";
  return *(site = &site_for(claims.through(label.origin, name), shape != nullptr && !name.empty()));
}

void Sweep::sweep(const HeapBlock& block) {
  const Route& label = claims.route_of(block.number);
  if (label.form == Form::kString || label.form == Form::kBuckets) return;
  if (label.shape == nullptr || (label.shape->is_plain() && label.form == Form::kArray))
    search_vtables(block);
  // What lies past a container's elements, or in a proved object's rounding, is left from earlier
  // use.
  const AddressRange extent = claims.extent_of(block);
  const bool is_exact = label.form == Form::kObject && label.origin.evidence == Evidence::kProved &&
                        label.shape->tail == nullptr &&
                        block.allocator->rounds_to(extent.size(), block.size());
  const bool has_more = !is_of_container(label.form) && !is_exact;
  for_each_word(has_more ? block.range : extent, [&](uint64_t address, uint64_t word) {
    if (may_lead_to_unclaimed(word) && unclaimed_block(word)) [[unlikely]]
      pointers_.follow_untyped({word, &site_in(block, address)});
  });
}

void Sweep::search_vtables(const HeapBlock& block) {
  if (vtables.empty()) return;
  uint64_t next = block.range.begin;
  for_each_word(block.range, [&](uint64_t address, uint64_t word) {
    if (address < next || !vtables.covers(word) || vtables.at(word).offset != 0) return;
    Site& site = site_for(claims.route_of(block.number).origin, false);
    if (const Shape* shape = pointers_.follow_vtable(address, site)) next = address + shape->size();
  });
}

void Sweep::start() {
  filter_.resize(kFilterBits / 64);
  new_blocks_ = &claims.watch_new_blocks();
  blocks.for_each([&](const HeapBlock& block) {
    if (claims.is_claimed(block.number)) return;
    const uint64_t first = block.range.begin >> kPieceShift;
    const uint64_t count =
        std::min(((block.range.end - 1) >> kPieceShift) - first + 1, kFilterBits);
    for (uint64_t piece = first; piece < first + count; ++piece)
      filter_[piece % kFilterBits / 64] |= uint64_t{1} << (piece % 64);
  });
  for (const Root& root : roots_) {
    if (root.address) variables_.push_back(&root);
  }
  std::ranges::sort(variables_, {}, &Root::address);
}

void Sweep::sweep_heap() {
  blocks.for_each([&](const HeapBlock& block) {
    memory.prefetch(block.range.begin + kSmallestPage);
    if (claims.is_claimed(block.number)) sweep(block);
  });
}

bool Sweep::sweep_next() {
  if (new_blocks_ == nullptr || new_blocks_->empty()) return false;
  for (const uint32_t number : std::exchange(*new_blocks_, {})) sweep(blocks.block(number));
  return true;
}

Site& Sweep::site_on_stack(const std::string& name) {
  const Origin origin = claims.through({}, name);
  stack_holders_.insert(origin.holder);
  return site_for(origin, false);
}

Site& Sweep::site_at(const RootRange& root, uint64_t address, const HeapBlock& target) {
  const auto named = [&](const std::string& name, bool can_take_hint = false) -> Site& {
    return site_for(claims.through({}, name), can_take_hint);
  };
  const auto foreign = [&](const std::string& name) -> Site& {
    foreign_holders_.insert(claims.holder_named(name));
    return named(name);
  };
  const auto after = std::ranges::upper_bound(variables_, address, {}, &Root::address);
  if (after != variables_.begin() && address - *after[-1]->address < after[-1]->type->size) {
    const Root& variable = *after[-1];
    const Shape& element = shapes.of(element_type(*variable.type));
    const std::string member =
        holder_name(*element.type, (address - *variable.address) % element.size());
    return named(member.empty() ? variable.name : member, true);
  }
  if (is_exception_pool(target.range, memory)) return foreign("libstdc++'s pool for exceptions");
  if (std::ranges::contains(space_.whole_heap().thread_caches, target.range.begin))
    return foreign("malloc's cache for a thread");
  if (root.kind == RootRange::Kind::kStack)
    return site_on_stack(fmt::format("the stack of thread {}", root.thread));
  const Module* module =
      root.kind == RootRange::Kind::kGlobals ? program_.module_at(address) : nullptr;
  if (module == nullptr) return named("mapped memory");
  const std::string file = std::filesystem::path(module->image.name()).filename();
  if (module->is_runtime() || !module->has_types()) return foreign(file);
  return named(space_.symbol_at(address).value_or(NamedAddress{file}).symbol);
}

void Sweep::sweep(const RootRange& root) {
  for_each_word(root.range, [&](uint64_t address, uint64_t word) {
    if (!may_lead_to_unclaimed(word)) return;
    if (const std::optional<HeapBlock> block = unclaimed_block(word))
      pointers_.follow_untyped({word, &site_at(root, address, *block)});
  });
}

void Sweep::sweep_registers(const ThreadStack& thread) {
  if (thread.frames.empty()) return;
  for (const auto& [number, word] : thread.frames.front().registers) {
    if (unclaimed_block(word))
      pointers_.follow_untyped(
          {word, &site_on_stack(fmt::format("a register of thread {}", thread.id))});
  }
}

}  // namespace padlens
