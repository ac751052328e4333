// Writes what --output names, with the care that a file of the user's deserves.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace padlens {

// For a path such as /dev/stdout or /dev/fd/3. What that is open on must be written through the
// descriptor, which may append, and never replaced.
std::optional<int> descriptor_named_by(const std::string& path);
bool is_open_on(int descriptor, const std::string& path);

// Fails, with the cause, if replace_file could not or must not write there.
void check_can_replace(const std::string& path);
// Keeps the mode, the owner and the links of an old file. Where it can, it replaces the file in one
// step, so that a failed write leaves the old one whole.
void replace_file(const std::string& path, std::string_view content);

}  // namespace padlens
