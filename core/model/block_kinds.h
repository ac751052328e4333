// The words in which a census says what a block of the heap is, and how it knows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace padlens {

enum class Evidence : uint8_t { kNone, kInferred, kProved };

enum class Form : uint8_t {
  kUnknown,
  kObject,  // One object, with any flexible array at its end.
  kArray,
  kText,
  // These belong to a standard container.
  kVector,
  kString,
  kPiece,    // Of a deque.
  kNode,     // One element and its links, or a shared object and its counters.
  kBuckets,  // A hash table's, or a deque's map of its pieces.
};

constexpr bool is_of_container(Form form) { return form >= Form::kVector; }

constexpr std::string_view name_of(Evidence evidence) {
  return std::array{"none", "inferred", "proved"}.at(std::to_underlying(evidence));
}

constexpr std::string_view name_of(Form form) {
  return std::array{"unknown", "object", "array", "text",   "vector",
                    "string",  "piece",  "node",  "buckets"}
      .at(std::to_underlying(form));
}

}  // namespace padlens
