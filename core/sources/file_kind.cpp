#include "sources/file_kind.h"

#include <array>

#include "support/files.h"

namespace padlens {

FileKind kind_of_file(const std::string& path) {
  std::array<uint8_t, 8> start{};
  const std::string_view magic =
      as_chars(ByteView(start).first(read_at(open_input(path), 0, start)));
  if (magic.starts_with("\177ELF")) return FileKind::kElf;
  if (magic == "!<arch>\n") return FileKind::kArchive;
  if (magic == "!<thin>\n") return FileKind::kThinArchive;
  if (is_one_of(magic.substr(0, 2), "\x9f\xeb", "\xeb\x9f")) return FileKind::kBtf;
  // The last is a Mach-O file for several processors.
  if (magic.starts_with("MZ") ||
      is_one_of(magic.substr(0, 4), "\xce\xfa\xed\xfe", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"))
    return FileKind::kMachOOrPe;
  return FileKind::kOther;
}

}  // namespace padlens
