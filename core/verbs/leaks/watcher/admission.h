// Which programs the runtime can join. This is settled before one starts: the loader would complain
// of our library in some, and others would keep our variables in their environment.
#pragma once

#include <optional>
#include <string>

namespace padlens {

// The file that exec would run. `search_path` is the value of PATH, if that applies. A relative
// path starts at `folder`.
std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& search_path,
                                        const std::string& folder);
// Nothing if it can. For a script, its interpreter decides.
std::optional<std::string> why_not_joinable(const std::string& path);

}  // namespace padlens
