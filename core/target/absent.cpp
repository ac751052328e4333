// Stands in for target/linux/ in a build that has no libelf.
#include "support/error.h"
#include "target/process_source.h"

namespace padlens {

std::shared_ptr<ProcessSource> open_core(const std::string& path, const ObjectFile& /*program*/,
                                         Progress& /*progress*/) {
  fail<NeedsDebugger>("this build of padlens cannot read {} by itself.", path);
}

std::shared_ptr<ProcessSource> open_process(uint64_t pid, const ObjectFile& /*program*/) {
  fail<NeedsDebugger>("this build of padlens cannot read process {} by itself.", pid);
}

std::shared_ptr<MemorySource> memory_of_core(const std::string& /*path*/) { return nullptr; }

std::shared_ptr<MemorySource> memory_of_debugged_process(uint64_t /*pid*/,
                                                         const std::string& /*program_path*/) {
  return nullptr;
}

std::pair<FileDescriptor, std::string> file_in_memory(ByteView /*content*/) { return {}; }

}  // namespace padlens
