// The walk starts at the variables, and follows each typed pointer and container once. Blocks that
// it never reaches are then searched for vtable pointers, and each object found so is walked too.
#include "value/graph/walker.h"

#include <absl/container/flat_hash_set.h>

#include "value/graph/container_reader.h"
#include "value/graph/vtable_index.h"

namespace padlens {
namespace {

class Walker {
 public:
  Walker(Host& host, Program& program, AddressSpace& space, Progress& progress, Population& out)
      : host_(host),
        program_(program),
        space_(space),
        progress_(progress),
        out_(out),
        shapes_(out.shapes),
        memory_(space.memory()),
        heap_(*out.allocator),
        claims_(space, heap_, progress, out),
        containers_(memory_, heap_, shapes_, claims_),
        vtables_(program, space, shapes_),
        word_(memory_.word_size()) {}

  void run() {
    add_roots();
    drain();
    // Whole blocks first, as one of them may be the vector that another belongs to.
    heap_.for_each_unreached([&](AddressRange block) { try_vtable(block.begin, block, true); });
    heap_.for_each_unreached([&](AddressRange block) { search_vtables(block); });
    if (heap_.bytes_in_use() == 0) search_foreign_heaps();
    claims_.drop_enclosed();
    out_.heap_bytes = heap_.bytes_in_use();
    heap_.for_each_unreached([&](AddressRange block) { out_.unattributed_bytes += block.size(); });
    out_.problems.insert(out_.problems.end(), heap_.problems().begin(), heap_.problems().end());
  }

 private:
  // Returns the size of the object found there, if any.
  uint64_t try_vtable(uint64_t address, AddressRange block, bool must_fill_block) {
    const uint64_t pointer = memory_.word(address);
    const auto vtable = vtables_.covers(pointer) ? vtables_.at(pointer) : VtableIndex::Vtable();
    if (vtable.shape == nullptr || vtable.offset != 0) return 0;
    const uint64_t size = vtable.shape->type->size;
    if (size > block.end - address ||
        (must_fill_block && block.size() >= 2 * heap_.footprint(size) - word_))
      return 0;
    if (must_fill_block && block.size() >= 2 * size && memory_.word(address + size) == pointer)
      return 0;
    claims_.add(address, *vtable.shape, 1, 0);
    drain();
    return vtable.shape->own_size;
  }

  void search_vtables(AddressRange block) {
    for (uint64_t at = block.begin; !vtables_.empty() && at + word_ <= block.end;) {
      if (at % (1 << 20) == 0) progress_.step("Looking for vtable pointers", 0, 0);
      at += std::max<uint64_t>(round_up(try_vtable(at, block, false), word_), word_);
    }
  }

  void search_foreign_heaps() {
    bool has_heap = false;
    for (const Region& region : space_.memory().regions()) {
      // Below this size, a mapping is more likely the loader's scratch space than a heap.
      constexpr uint64_t kScratch = 128 << 10;
      if (!region.is_writable || space_.place_of(region) != Place::kHeap ||
          heap_.manages(region.range.end - 1))
        continue;
      has_heap |= region.range.size() > kScratch;
      search_vtables(region.range);
    }
    if (has_heap)
      out_.problems.emplace_back(
          "no glibc heap was found, so freed objects cannot be told from live ones");
  }

  void add_roots() {
    absl::flat_hash_set<uint64_t> seen;
    std::vector<std::pair<uint64_t, const Slot*>> in_registers;
    uint64_t unreadable = 0;
    out_.roots = find_roots(host_, program_, space_);
    for (const Root& root : out_.roots) {
      const Type* element = root.type;
      while (element->is(Kind::kArray)) element = element->bare().element;
      const Shape& shape = shapes_.of(*element);
      if (!root.address && !root.value && (shape.is_record || !shape.slots.empty())) ++unreadable;
      if (!root.address && shape.slots.size() == 1 && element->is_pointer())
        in_registers.emplace_back(root.value.value_or(0), &shape.slots.front());
      if (!root.address || root.type->size == 0 || (!shape.is_record && shape.slots.empty()) ||
          !seen.insert(*root.address).second)
        continue;
      if (memory_.bytes(*root.address, 1).empty()) {
        ++unreadable;
        continue;
      }
      claims_.add_variable({*root.address, *root.address + root.type->size}, shape);
    }
    for (const auto& [pointer, slot] : in_registers) follow(pointer, shapes_.target_of(*slot));
    if (unreadable != 0)
      out_.problems.push_back(
          fmt::format("skipped {} that could not be read", counted(unreadable, "variable")));
  }

  void follow(uint64_t pointer, const Shape& target) {
    if (pointer == 0 || target.own_size == 0) return;
    if (target.is_dynamic) {
      const VtableIndex::Vtable vtable = vtables_.at(memory_.word(pointer));
      if (vtable.shape != nullptr) claims_.add(pointer - vtable.offset, *vtable.shape, 1, 0);
    } else if (target.is_record || !target.slots.empty()) {
      if ((pointer & (std::min<uint64_t>(target.type->align, word_) - 1)) == 0)
        claims_.add(pointer, target, 1, 0);
    } else if (const auto block = heap_.block_at(pointer)) {
      heap_.mark_reached(*block);
    }
  }

  // Nearly every pointer misses the cache, so several wait here while their memory is fetched.
  void follow_soon(uint64_t pointer, const Shape& target) {
    if (leads_taken_ + leads_.size() == leads_added_) follow_oldest();
    claims_.prefetch(pointer);
    heap_.prefetch(pointer);
    memory_.prefetch(pointer - word_);
    if (!target.slots.empty()) memory_.prefetch(pointer + target.slots.back().offset);
    leads_[leads_added_++ % leads_.size()] = {pointer, &target};
  }

  void follow_oldest() {
    const auto [pointer, target] = leads_[leads_taken_++ % leads_.size()];
    follow(pointer, *target);
  }

  void visit(uint64_t address, const Shape& shape) {
    for (const Slot& slot : shape.slots) {
      if (slot.kind != Slot::Kind::kPointer) {
        containers_.add_elements(address, slot);
      } else if (const uint64_t pointer = memory_.word(address + slot.offset); pointer != 0) {
        follow_soon(pointer, shapes_.target_of(slot));
      }
    }
  }

  void drain() {
    while (true) {
      if (const auto [address, shape] = claims_.take_pending(); shape != nullptr) {
        visit(address, *shape);
      } else if (leads_taken_ != leads_added_) {
        follow_oldest();
      } else {
        return;
      }
    }
  }

  Host& host_;
  Program& program_;
  AddressSpace& space_;
  Progress& progress_;
  Population& out_;
  Shapes& shapes_;
  Memory& memory_;
  Allocator& heap_;
  Claims claims_;
  ContainerReader containers_;
  VtableIndex vtables_;
  uint64_t word_;
  std::array<std::pair<uint64_t, const Shape*>, 32> leads_{};
  uint64_t leads_added_ = 0;
  uint64_t leads_taken_ = 0;
};

}  // namespace

void walk(Host& host, Program& program, AddressSpace& space, Progress& progress,
          Population& population) {
  population.allocator = read_allocator(space, program, progress);
  Walker(host, program, space, progress, population).run();
}

}  // namespace padlens
