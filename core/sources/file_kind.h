// What a file is, by its first bytes.
#pragma once

#include <cstdint>
#include <string>

namespace padlens {

enum class FileKind : uint8_t { kElf, kArchive, kThinArchive, kBtf, kMachOOrPe, kOther };

// Fails if the file cannot be opened.
FileKind kind_of_file(const std::string& path);

}  // namespace padlens
