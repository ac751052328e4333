#include "verbs/show/references.h"

#include <fmt/core.h>

#include "model/holders.h"
#include "value/stdlib/elements.h"
#include "value/stdlib/names.h"
#include "verbs/objects.h"

namespace padlens {
namespace {

void search_bytes(ByteView bytes, uint64_t start, AddressRange object, const Target& target,
                  std::vector<Reference>& found) {
  const auto search = [&]<typename Word>(Word /*kind*/) {
    const bool is_swapped =
        (target.order == ByteOrder::kLittle) != (std::endian::native == std::endian::little);
    for (size_t at = 0; at + sizeof(Word) <= bytes.size(); at += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      if (const uint64_t offset = (is_swapped ? std::byteswap(word) : word) - object.begin;
          offset < object.size()) [[unlikely]]
        found.push_back({.address = start + at, .offset = offset});
    }
  };
  target.pointer_size == 4 ? search(uint32_t{}) : search(uint64_t{});
}

// In order of address.
std::vector<Reference> search_memory(Context& context, AddressRange object) {
  Memory& memory = context.space().memory();
  const std::vector<Region> dead = context.space().dead_stacks();
  std::vector<Reference> found;
  std::vector<uint8_t> buffer(Content::kWindow);
  uint64_t done = 0;
  for (const Region& region : memory.regions()) {
    if (!region.is_writable) continue;
    uint64_t at = region.range.begin;
    if (const Region* unused = find_by_address(dead, at)) at = unused->range.end;
    for (size_t count = 1; at < region.range.end && count != 0; at += count) {
      count = memory.read(
          at, std::span(buffer).first(std::min<uint64_t>(buffer.size(), region.range.end - at)));
      search_bytes(ByteView(buffer).first(count), at, object, memory.target(), found);
      context.console.step("Bytes searched", done += count, 0);
    }
  }
  return found;
}

// The member at an offset, where a class of the standard library counts as one.
std::string member_at(const Type& type, uint64_t offset) {
  const std::vector<Holder> holders = holders_of(type, Bits::of_bytes(offset), is_library_internal);
  const auto pointer = std::ranges::find_if(holders, [](const Holder& holder) {
    return holder.type != nullptr && holder.type->is_pointer();
  });
  if (holders.empty()) return "";
  const Holder& holder = pointer != holders.end() ? *pointer : holders.front();
  return holder.type != nullptr ? holder.path : holder.text();
}

std::string joined(const std::string& outer, const std::string& inner) {
  return outer + (outer.empty() || inner.empty() || inner.starts_with('[') ? "" : ".") + inner;
}

class HolderFinder {
 public:
  HolderFinder(std::vector<Reference>& references, Population& population, Memory& memory)
      : references_(references), population_(population), memory_(memory) {}

  void run() {
    for_each_sighting(population_, [&](const Sighting& sighting) {
      const Type& type = *sighting.shape->type;
      if (sighting.is_inside_another) return;
      for (Reference& reference : within(sighting.range()))
        name(reference, {&type},
             member_at(type, (*reference.address - sighting.address) % type.size));
    });
    for (const Root& root : population_.roots) {
      if (!root.address) continue;
      for (Reference& reference : within({*root.address, *root.address + root.type->size}))
        name(reference, {root.type, &root},
             member_at(*root.type, *reference.address - *root.address));
    }
    if (std::ranges::none_of(references_, wants_owner)) return;
    for_each_sighting(population_, [&](const Sighting& sighting) {
      const Shape& shape = *sighting.shape;
      for (uint64_t i = 0; !shape.slots.empty() && i < sighting.count; ++i)
        search_containers({shape.type, nullptr, sighting.address + (i * shape.size())}, shape, 0);
    });
    for (const Root& root : population_.roots) {
      if (root.address)
        search_containers({root.type, &root, *root.address}, population_.shapes.of(*root.type), 0);
    }
  }

 private:
  struct Owner {
    const Type* type = nullptr;
    const Root* variable = nullptr;
    uint64_t address = 0;
  };

  // "An element of Server::peers" says more than "a shared_ptr".
  static bool wants_owner(const Reference& reference) {
    return reference.holder == nullptr ||
           (reference.owner.empty() && is_library_name(reference.holder->bare().name));
  }

  std::span<Reference> within(AddressRange range) {
    const auto first =
        std::ranges::lower_bound(references_, range.begin, {},
                                 [](const Reference& reference) { return *reference.address; });
    return {first, std::find_if(first, references_.end(), [&](const Reference& reference) {
              return *reference.address >= range.end;
            })};
  }

  static void name(Reference& reference, const Owner& owner, const std::string& path) {
    reference.holder = owner.type;
    reference.path = owner.variable != nullptr ? joined(owner.variable->name, path) : path;
    if (owner.variable != nullptr) reference.owner = owner.variable->owner;
  }

  // `shape` lies at `offset` in the owner.
  void search_containers(const Owner& owner, const Shape& shape, uint64_t offset) {
    for (const Slot& slot : shape.slots) {
      for (uint64_t i = 0;
           slot.kind == Slot::Kind::kArray && slot.target->is_record && i < slot.count; ++i)
        search_containers(owner, *slot.target, offset + slot.offset + (i * slot.type->size));
      if (slot.kind != Slot::Kind::kContainer || slot.type->size == 0) continue;
      uint64_t passed = 0;
      for (const AddressRange run :
           read_elements(slot.container, owner.address + offset + slot.offset, memory_).runs) {
        for (Reference& reference : within(run)) {
          const bool improves = wants_owner(reference) ||
                                (owner.variable != nullptr && reference.holder == owner.type);
          const uint64_t place = passed + (*reference.address - run.begin);
          const std::string element = fmt::format(
              "{}[{}]", member_at(*owner.type, offset + slot.offset), place / slot.type->size);
          if (improves)
            name(reference, owner, joined(element, member_at(*slot.type, place % slot.type->size)));
        }
        passed += run.size();
      }
    }
  }

  std::vector<Reference>& references_;
  Population& population_;
  Memory& memory_;
};

}  // namespace

std::vector<Reference> find_references(Context& context, AddressRange object) {
  Population population = take_census(context).population;
  AddressSpace& space = context.space();
  std::vector<Reference> found = search_memory(context, object);
  std::erase_if(found, [&](const Reference& reference) {
    return population.heap->is_free(*reference.address);
  });
  HolderFinder(found, population, space.memory()).run();
  for (Reference& reference : found) reference.place = space.place_of(*reference.address);
  for (const Root& root : population.roots) {
    const uint64_t pointer = root.type->is_pointer() ? root.word_at(0).value_or(0) : 0;
    if (!root.address && object.contains(pointer))
      found.push_back({.holder = root.type,
                       .path = root.name,
                       .owner = root.owner,
                       .offset = pointer - object.begin});
  }
  std::ranges::stable_partition(
      found, [](const Reference& reference) { return reference.holder != nullptr; });
  if (const uint64_t lost = space.memory().source().truncated_bytes(); lost != 0)
    context.warn(fmt::format("{} of memory could not be searched.", counted(lost, "byte")));
  return found;
}

}  // namespace padlens
