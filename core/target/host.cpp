#include "support/error.h"
#include "target/file_host.h"

namespace padlens {

Value Host::evaluate(const std::string& expression, bool /*may_call*/) {
  fail<NeedsDebugger>("'{}' is more than a variable path, so only a debugger can evaluate it.",
                      expression);
}

std::vector<ModuleImage> FileHost::modules() {
  std::vector<ModuleImage> images;
  images.reserve(paths_.size());
  for (const std::string& path : paths_) images.push_back({path});
  // With no process, the globals of the first file are read at the addresses that it gives them.
  if (!images.empty()) images.front().bias = 0;
  return images;
}

}  // namespace padlens
