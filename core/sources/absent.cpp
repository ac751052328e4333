// Stands in for the reader on platforms without libdw.
#include "sources/debug_info.h"
#include "support/error.h"

namespace padlens {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real reader keeps the options.
std::shared_ptr<DebugInfo> open_debug_info(const std::string& path, DebugInfoOptions /*options*/) {
  fail<NeedsDebugger>(
      "cannot read {}: this build of padlens has no DWARF reader (libdw). Use `layout` in LLDB.",
      path);
}

}  // namespace padlens
