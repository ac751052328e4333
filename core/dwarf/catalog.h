// The index of a file's types and globals: each distinct definition once, found in parallel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dwarf/outline.h"
#include "support/progress.h"

namespace padlens {

struct CatalogFilter {
  // Only names that are this, or this with template arguments.
  std::optional<std::string> leaf;
  std::optional<size_t> unit;
  bool enter_functions = true;
};

class Catalog {
 public:
  struct Entry {
    std::string name;  // Qualified; empty if anonymous.
    DieAddress die = nullptr;
    size_t unit = 0;
    uint64_t fingerprint = 0;
    uint16_t tag = 0;
    bool is_local = false;
  };

  Catalog(const Units& units, const CatalogFilter& filter, Progress& progress);

  // In the order of the file, whatever the number of threads.
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<const Entry*> with_leaf(std::string_view leaf) const;
  // Known for the DIEs of units that hold an entry.
  std::optional<uint64_t> fingerprint_of(size_t unit, DieAddress die) const;
  // Kept, as qualified names need it, for C++ units that hold an entry of a full catalog.
  std::shared_ptr<const Outline> outline_of(size_t unit) const { return outlines_[unit]; }
  const std::string& first_damage() const { return first_damage_; }

 private:
  struct Worker;
  using Fingerprinted = std::vector<std::pair<DieAddress, uint64_t>>;

  std::vector<Entry> entries_;
  std::vector<Fingerprinted> fingerprints_;
  std::vector<std::shared_ptr<const Outline>> outlines_;
  std::vector<std::pair<size_t, const Entry*>> by_leaf_hash_;
  std::string first_damage_;
};

}  // namespace padlens
