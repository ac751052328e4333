#include "verbs/verb.h"

#include <absl/strings/str_join.h>

namespace padlens {

std::string Request::text() const { return absl::StrJoin(operands, " "); }

}  // namespace padlens
