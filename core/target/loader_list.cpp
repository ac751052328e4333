#include "target/loader_list.h"

#include <set>

namespace padlens {

std::vector<LoaderEntry> read_loader_list(Memory& memory, const LoadLayout& program,
                                          uint64_t program_bias) {
  constexpr size_t kLongestPath = 4096;
  // Each module takes a mapping at least, and Linux allows a process about this many.
  constexpr size_t kMostModules = 65536;
  const auto field = [&](uint64_t record, uint64_t index) {
    return record != 0 ? memory.read_word(record + (index * memory.word_size())).value_or(0) : 0;
  };
  std::vector<LoaderEntry> entries;
  if (!program.loader_list_slot) return entries;
  // The head of the list is the second word of `struct r_debug`. An entry starts with its bias, its
  // path, its dynamic section and the next entry.
  const uint64_t head = field(field(*program.loader_list_slot + program_bias, 0), 1);
  std::set<uint64_t> seen;
  for (uint64_t at = head; at != 0 && seen.insert(at).second && seen.size() < kMostModules;
       at = field(at, 3)) {
    const std::vector<uint8_t> bytes = memory.read_up_to(field(at, 1), kLongestPath);
    const std::string_view text = as_chars(bytes);
    entries.push_back({.address = at,
                       .bias = field(at, 0),
                       .dynamic_address = field(at, 2),
                       .path = std::string(text.substr(0, text.find('\0')))});
  }
  return entries;
}

}  // namespace padlens
