#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace padlens {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= begin && address < end; }
  uint64_t size() const { return end - begin; }
};

// One mapping of a process, or one segment of a file.
struct Region {
  AddressRange range;
  bool is_writable = false;
  bool is_executable = false;
  std::string name;  // A file's path, or a word of the kernel's such as "[heap]". May be empty.
  bool is_shared = false;  // Known only of a live process.
};

// The item whose `range` holds the address, among items that are sorted by it. Null if none does.
template <typename Ranged>
const Ranged* find_by_address(const std::vector<Ranged>& sorted, uint64_t address) {
  const auto after = std::ranges::upper_bound(sorted, address, {},
                                              [](const Ranged& item) { return item.range.begin; });
  return after != sorted.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

inline std::vector<Region> mappings_of_files(std::vector<Region> regions) {
  std::erase_if(regions, [](const Region& region) { return !region.name.starts_with('/'); });
  return regions;
}

}  // namespace padlens
