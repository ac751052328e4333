// Finds who points at an object.
//
// Every aligned word of writable memory is compared with the object's range, so no pointer is
// missed for want of a type. The census then names the holders: a variable, a member of an object,
// or an element of a container. A word that it cannot name is still listed, and may be stale or no
// pointer at all.
#pragma once

#include "verbs/context.h"
#include "verbs/show/report.h"

namespace padlens {

std::vector<Reference> find_references(Context& context, AddressRange object);

}  // namespace padlens
