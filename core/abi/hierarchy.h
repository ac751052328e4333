// Questions about a class's bases that the ABIs ask.
#pragma once

#include <vector>

#include "model/type.h"

namespace padlens {

// Classes from different units are the same class if they have the same name.
bool same_class(const Type& left, const Type& right);
// The class of a base member, with its virtual bases.
const Type& class_of(const Member& base);
// Every virtual base, direct or not, once, in inheritance graph order.
std::vector<const Type*> virtual_bases_of(const Record& record);

struct Located {
  const Type* type = nullptr;
  uint64_t address = 0;
};
// The word `slot` bytes before the address point of the vtable of the subobject at `position`.
using OffsetReader = std::function<std::optional<uint64_t>(uint64_t position, uint64_t slot)>;
// Where the vtables put the virtual bases of the object at `position`; nothing if one is not told.
std::optional<std::vector<Located>> locate_virtual_bases(const Record& record, uint64_t position,
                                                         const OffsetReader& read_offset);

bool is_dynamic(const Type& type);

}  // namespace padlens
