// The memory that a file describes, as it is once it is loaded at its own addresses.
//
// The file's bytes are not enough for that. Where a pointer needs a relocation, they may be zero,
// which would read as a null pointer. So each such word gets its value if the file alone decides
// it, and is unknown otherwise.
#pragma once

#include <map>
#include <optional>

#include "model/address_range.h"
#include "model/target.h"
#include "sources/elf/sections.h"

namespace padlens {

class InitialImage {
 public:
  InitialImage(Elf* elf, const Target& target);

  std::vector<Region> regions() const;
  // Each returns how many leading bytes are known, up to the end of a section.
  size_t read(uint64_t address, std::span<uint8_t> out) const {
    return read_from(sections_, address, out);
  }
  size_t read_thread_data(uint64_t address, std::span<uint8_t> out) const {
    return read_from(thread_sections_, address, out);
  }

 private:
  struct LoadedSection {
    AddressRange range;
    Section section;
  };

  struct RelocatedWord {
    uint64_t size = 0;
    std::optional<uint64_t> value;
  };

  void read_relocations(Elf* elf, const Section& table);
  size_t read_from(const std::vector<LoadedSection>& sections, uint64_t address,
                   std::span<uint8_t> out) const;

  const Target& target_;
  std::vector<LoadedSection> sections_;
  // These stand apart, as .tbss shares its addresses with the sections that follow it.
  std::vector<LoadedSection> thread_sections_;
  std::map<uint64_t, RelocatedWord> relocated_;
};

}  // namespace padlens
