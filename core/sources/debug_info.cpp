#include "sources/debug_info.h"

#include "sources/btf/btf_types.h"
#include "sources/dwarf/dwarf_file.h"
#include "sources/file_kind.h"
#include "sources/types_only.h"
#include "support/error.h"

namespace padlens {

std::shared_ptr<DebugInfo> open_debug_info(const std::string& path, DebugInfoOptions options) {
  switch (kind_of_file(path)) {
    case FileKind::kElf:
    case FileKind::kArchive:
      return open_elf(path, std::move(options));
    case FileKind::kBtf: {
      auto types = std::make_unique<BtfTypes>(BtfData::of_raw_file(path), nullptr);
      const Target& target = types->target();
      return types_only(path, target, std::move(types));
    }
    case FileKind::kMachOOrPe:
      fail<NeedsDebugger>(
          "{} is a PE or Mach-O file, which only LLDB reads: use `layout` in `padlens lldb`.",
          path);
    case FileKind::kThinArchive:
      fail("{} is a thin archive: name its object files instead.", path);
    case FileKind::kOther:
      break;
  }
  fail(
      "{} is not an ELF program, library, object file or archive, nor BTF, Mach-O or PE. A COFF "
      "object file must be linked first.",
      path);
}

}  // namespace padlens
