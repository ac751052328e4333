// The index of a file's types and globals: each distinct definition once, found in parallel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/dwarf/outline.h"
#include "support/progress.h"

namespace padlens {

// What one look-up has learned of a unit, for the next.
struct KeptOutline {
  Outline outline;
  // A hash of the start of each item's name, so that a search need not read the names.
  std::vector<uint16_t> name_starts;
};

struct CatalogFilter {
  // Only names that are this, or this with template arguments.
  std::optional<std::string> leaf;
  std::optional<size_t> unit;
  bool enter_functions = true;
  // By unit. An outline that is here is not read again, and one that is read is put here.
  std::vector<std::optional<KeptOutline>>* kept_outlines = nullptr;
};

class Catalog {
 public:
  struct Entry {
    std::string name;  // Qualified; empty if anonymous.
    DieAddress die = nullptr;
    size_t unit = 0;
    uint16_t tag = 0;
    bool is_local = false;
    // Not zero if its name may lack template arguments. Copies of it are then not yet merged.
    uint64_t fingerprint_to_merge = 0;
  };

  Catalog(const Units& units, const CatalogFilter& filter, Progress& progress);

  // Gives the entries of units with simple template names their full ones, and hides their copies.
  void complete_names(const std::function<std::string(DieAddress)>& full_name_of);

  // In the order of the file, whatever the number of threads.
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<const Entry*> with_leaf(std::string_view leaf) const;
  // The index of the entry that a DIE is a copy of; known in units that hold an entry.
  std::optional<size_t> entry_like(size_t unit, DieAddress die) const;
  // Kept, as qualified names need it, for C++ units that hold an entry of a full catalog.
  std::shared_ptr<const Outline> outline_of(size_t unit) const { return outlines_[unit]; }
  const std::string& first_damage() const { return first_damage_; }

 private:
  struct Worker;
  // A DIE, and which of which worker's finds it is a copy of.
  struct Copy {
    DieAddress die;
    uint32_t worker;
    uint32_t entry;
  };

  void merge(std::vector<Worker>& workers);

  std::vector<Entry> entries_;
  std::vector<std::vector<Copy>> copies_;    // By unit.
  std::vector<std::vector<size_t>> merged_;  // For each worker's finds, their place in `entries_`.
  std::vector<std::shared_ptr<const Outline>> outlines_;
  // Made on first use: a scan may need no name.
  // A hash table in two arrays: each entry's successor with the same hash, counted from 1.
  mutable std::vector<uint32_t> first_with_hash_;
  mutable std::vector<uint32_t> next_with_hash_;
  std::string first_damage_;
};

}  // namespace padlens
