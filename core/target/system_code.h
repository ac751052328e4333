// The one rule for what belongs to the system, and so is not the user's to change.
#pragma once

#include <string>

namespace padlens {

// For a library or a header in one of the folders that packages install to. A project that is
// built in /usr/src or /opt is the user's own.
bool is_system_path(const std::string& path);
// The loader, the kernel's vDSO, a standard library of C or C++, or jemalloc, wherever its file is.
bool is_language_runtime(const std::string& path);

}  // namespace padlens
