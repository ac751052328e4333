// The text that `patch` and `git apply` take, from edits whose places are known.
#pragma once

#include <span>
#include <string>

namespace padlens {

// The bytes from `begin` to `end` become `text`.
struct TextEdit {
  size_t begin = 0;
  size_t end = 0;
  std::string text;
};

// The edits must be sorted, and must not overlap.
std::string unified_diff(const std::string& path, std::string_view source,
                         std::span<const TextEdit> edits);

}  // namespace padlens
