// The entry points of libraries through which poison cannot be followed: compressors, digests and
// ciphers. They are hooked as `--sink` would hook them, also in a copy that is linked statically.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "protocol.h"

namespace padlens {

struct LibrarySink {
  std::string_view function;
  unsigned buffer_argument;
  unsigned length_argument;
  protocol::Way way = protocol::Way::kBuffer;
};

struct SinkLibrary {
  std::string_view file;  // How the name of its shared library starts.
  // Another of its functions. Without it, a function of the same name is the program's own.
  std::string_view marker;
  std::vector<LibrarySink> sinks;
};

std::span<const SinkLibrary> sink_libraries();

}  // namespace padlens
