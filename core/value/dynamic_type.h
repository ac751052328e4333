// What a vtable pointer tells of the object that holds it.
#pragma once

#include "abi/hierarchy.h"
#include "target/address_space.h"

namespace padlens {

struct VtableOwner {
  std::string name;
  const Type* type = nullptr;  // Null if the debug info does not have the class.
  // How far into the complete object the pointer stands.
  uint64_t offset = 0;
};

// Nothing unless `vtable_pointer` leads into the vtable of a finished object.
std::optional<VtableOwner> owner_of_vtable(uint64_t vtable_pointer, const Target& target,
                                           AddressSpace& space, Program& program);

// Where the vtables put the virtual bases of the class at `address`. Nothing if they cannot be
// read.
std::optional<std::vector<Located>> virtual_bases_in_memory(const Type& type, uint64_t address,
                                                            Memory& memory);

// `part` as a base of some larger object: its virtual bases are where the vtable says, and
// whatever lies between them belongs to a class that is not shown.
Located as_base_subobject(Located part, AddressSpace& space, TypeArena& arena);

// False if a vtable pointer with this value, which leads to `place`, is certainly wrong.
bool may_be_vtable(uint64_t vtable_pointer, Place place, AddressSpace& space);

}  // namespace padlens
