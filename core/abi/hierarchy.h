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
// Every virtual base in the order of their offsets in the vtable, nearest the address point
// first; empty where other entries stand among them.
std::vector<const Type*> vtable_order_of(const Record& record);
bool is_dynamic(const Type& type);

}  // namespace padlens
