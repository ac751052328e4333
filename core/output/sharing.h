// How false sharing is told, by `scan` and by `show` alike.
#pragma once

#include "output/json.h"
#include "value/false_sharing.h"

namespace padlens {

// Whole sentences: what shares a line, and then what parts them.
std::string sharing_text(const FalseSharing& sharing);
Json sharing_json(const FalseSharing& sharing);

}  // namespace padlens
