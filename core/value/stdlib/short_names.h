// Type names as people write them: `vector<Line>` for `std::vector<svc::Line,
// std::allocator<svc::Line> >`.
//
// A name is shortened only by what it means. The library's namespaces and default arguments go, and
// so do the scopes of template arguments. No word is ever cut.
#pragma once

#include <climits>

#include "model/type.h"

namespace padlens {

// The last keeps every scope that source needs, in template arguments too.
enum class Scopes : uint8_t { kKeep, kDrop, kAsInSource };

// `scopes` is for the outermost name. Template arguments below `depth` become an ellipsis.
std::string short_type_name(std::string_view name, Scopes scopes = Scopes::kKeep,
                            unsigned depth = UINT_MAX);
// Past the typedefs inside library classes, such as `element_type`, which hide the user's own name.
const Type& users_type(const Type& type);
// Its full name, with those typedefs replaced, also below a pointer, a qualifier or an array.
std::string users_name(const Type& type);
// Those of the first template in a name.
std::vector<std::string_view> template_arguments(std::string_view name);

}  // namespace padlens
