#include "value/dynamic_type.h"

#include "abi/hierarchy.h"
#include "abi/settle.h"
#include "support/error.h"

namespace padlens {
namespace {

const Type* class_named(const std::string& name, std::optional<uint64_t> pc, Program& program) {
  // A class inside a function has the function in its symbol's name only.
  const size_t function_end = name.rfind(")::");
  const bool is_local =
      function_end != std::string::npos && !name.substr(0, function_end).ends_with("namespace");
  const std::string spelled = is_local                     ? name.substr(function_end + 3)
                              : name.starts_with("main::") ? name.substr(6)
                                                           : name;
  const std::vector<FoundType> found = program.find_types(NameQuery("struct ::" + spelled), pc);
  return found.size() == 1 && is_dynamic(*found[0].type) ? &found[0].type->bare() : nullptr;
}

uint64_t own_size(const Type& type) {
  return type.record ? type.record->sizes.non_virtual_size : 0;
}

}  // namespace

std::optional<VtableOwner> owner_of_vtable(uint64_t vtable_pointer, const Target& target,
                                           AddressSpace& space, Program& program) {
  constexpr std::string_view kPrefix = "vtable for ";
  const uint64_t header = uint64_t{2} * target.pointer_size;
  // A vtable with no functions ends where the pointer points.
  const std::optional<NamedAddress> symbol = space.symbol_at(vtable_pointer - header);
  if (!symbol || !symbol->symbol.starts_with(kPrefix)) return std::nullopt;
  const std::optional<uint64_t> to_top = space.memory().read_word(vtable_pointer - header, target);
  if (!to_top) return std::nullopt;
  VtableOwner owner{.name = symbol->symbol.substr(kPrefix.size())};
  owner.offset = target.pointer_size == 4 ? -*to_top & UINT32_MAX : -*to_top;
  // Its first function is in the unit that tells it from namesakes.
  owner.type = class_named(owner.name, space.memory().read_word(vtable_pointer, target), program);
  if (owner.type != nullptr && owner.offset >= owner.type->size) return std::nullopt;
  return owner;
}

std::optional<std::vector<Located>> virtual_bases_in_memory(const Type& type, uint64_t address,
                                                            Memory& memory) {
  return locate_virtual_bases(*type.as_record(), address, [&](uint64_t position, uint64_t slot) {
    const std::optional<uint64_t> vtable = memory.read_word(position, *type.target);
    return vtable ? memory.read_word(*vtable - slot, *type.target) : std::nullopt;
  });
}

Located as_base_subobject(Located part, AddressSpace& space, TypeArena& arena) {
  const Type& complete = part.type->bare();
  std::optional<std::vector<Located>> located =
      virtual_bases_in_memory(complete, part.address, space.memory());
  if (!located)
    fail("the virtual bases of the {} at {:#x} cannot be found from its vtable.", complete.name,
         part.address);
  std::vector<Located>& bases = *located;
  uint64_t begin = part.address;
  uint64_t end = part.address + own_size(complete);
  for (const Located& base : bases) {
    begin = std::min(begin, base.address);
    end = std::max(end, base.address + own_size(*base.type));
  }
  constexpr uint64_t kFarthest = uint64_t{1} << 32;
  if (end - begin > kFarthest)
    fail("the vtable pointer of the {} at {:#x} is damaged.", complete.name, part.address);

  Type view = complete.as_base();
  view.size = end - begin;
  view.record = std::make_shared<Record>(*view.record);
  view.record->rules.reset();
  std::vector<Member>& members = view.record->members;
  for (Member& member : members) {
    member.size =
        std::min(member.size, Bits::of_bytes(own_size(complete)) -
                                  std::min(member.offset, Bits::of_bytes(own_size(complete))));
    member.offset += Bits::of_bytes(part.address - begin);
  }
  for (const Located& base : bases) {
    members.push_back(
        base_member(*base.type, Role::kVirtualBase, Bits::of_bytes(base.address - begin)));
    members.back().size = Bits::of_bytes(own_size(*base.type));
  }
  bases.push_back({&complete, part.address});
  std::ranges::sort(bases, {}, &Located::address);
  const Type* other = arena.opaque("?", "it belongs to the derived class", *view.target);
  for (uint64_t covered = begin; const Located& base : bases) {
    if (base.address > covered) {
      members.push_back({"(derived class)", other, Bits::of_bytes(covered - begin),
                         Bits::of_bytes(base.address - covered)});
    }
    covered = std::max(covered, base.address + own_size(*base.type));
  }
  return {arena.add(std::move(view)), begin};
}

bool may_be_vtable(uint64_t vtable_pointer, Place place, AddressSpace& space) {
  // A library that is stripped has no symbols for its hidden classes, and a missing one has none at
  // all.
  const std::optional<NamedAddress> symbol = space.symbol_at(vtable_pointer - 1);
  if (vtable_pointer % space.memory().word_size() != 0) return false;
  if (symbol) return symbol->symbol.contains("vtable for ");
  return place == Place::kGlobal || place == Place::kCode || place == Place::kMapped;
}

}  // namespace padlens
