// Unpacks a core that was compressed with zstd, lz4, xz or gzip. None of those formats can be read
// at random, so the core goes into a temporary file, with holes where it has zeros.
#pragma once

#include <memory>

#include "support/progress.h"
#include "support/scratch_folder.h"

namespace padlens {

struct UnpackedCore {
  ScratchFolder folder;
  std::string path;
};

// Null if the file is not compressed. Fails, with the size, if it would not fit on the disk.
std::unique_ptr<UnpackedCore> unpack_core(const std::string& path, Progress& progress);

}  // namespace padlens
