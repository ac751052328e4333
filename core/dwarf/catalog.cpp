#include "dwarf/catalog.h"

#include <absl/container/flat_hash_set.h>
#include <dwarf.h>

#include "dwarf/fingerprint.h"
#include "model/type_name.h"
#include "support/parallel.h"

namespace padlens {
namespace {

bool has_leaf(const char* name, std::string_view leaf) {
  if (name == nullptr) return leaf.empty();
  for (const char letter : leaf) {
    if (*name++ != letter) return false;
  }
  return *name == '\0' || *name == '<';
}

size_t leaf_hash(std::string_view name) { return std::hash<std::string_view>{}(leaf_name(name)); }

}  // namespace

// Kept on cache lines of its own, as each thread writes to one all the time.
struct alignas(128) Catalog::Worker {
  Skipper skipper;
  Outline outline;
  Fingerprints fingerprints{skipper, outline};
  absl::flat_hash_set<uint64_t> seen;
  std::vector<Entry> entries;
  Fingerprinted in_unit;

  // Returns whether the unit had a definition that this worker had not seen.
  bool index(size_t unit, const CatalogFilter& filter) {
    const size_t before = entries.size();
    fingerprints.reset();
    in_unit.clear();
    for (const Outline::Item& item : outline.items()) {
      if (item.is_declaration || (filter.leaf && !has_leaf(item.name, *filter.leaf))) continue;
      if (item.name == nullptr && item.tag == DW_TAG_variable) continue;
      const uint64_t fingerprint = fingerprints.of(item.die);
      in_unit.emplace_back(item.die, fingerprint);
      if (!seen.insert(fingerprint).second) continue;
      entries.push_back({item.name != nullptr ? outline.prefix(item.scope) + item.name : "",
                         item.die, unit, fingerprint, item.tag, outline.is_local(item.scope)});
    }
    return entries.size() > before;
  }
};

Catalog::Catalog(const Units& units, const CatalogFilter& filter, Progress& progress)
    : fingerprints_(units.all().size()), outlines_(units.all().size()) {
  std::vector<Worker> workers(filter.unit ? 1 : worker_count());
  std::vector<std::string> damage(units.all().size());
  const auto index_unit = [&](unsigned number, size_t item) {
    const size_t unit = filter.unit.value_or(item);
    Worker& worker = workers[number];
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (const Error& error) {
        damage[unit] =
            fmt::format("in the unit at offset {:#x}, {}",
                        units.all()[unit].start - units.all()[unit].section_start, error.what());
      }
    };
    attempt(
        [&] { worker.outline.read(worker.skipper, units.all()[unit], filter.enter_functions); });
    attempt([&] {
      if (!worker.index(unit, filter)) return;
      fingerprints_[unit] = worker.in_unit;
      if (!worker.outline.is_c() && !filter.leaf)
        outlines_[unit] = std::make_shared<Outline>(worker.outline);
    });
  };
  parallel_for(filter.unit ? 1 : units.all().size(), workers.size(), "Reading types", progress,
               index_unit);

  std::vector<Entry*> found;
  for (Worker& worker : workers) {
    const auto known = static_cast<ptrdiff_t>(found.size());
    for (Entry& entry : worker.entries) found.push_back(&entry);
    std::ranges::inplace_merge(found, found.begin() + known, {}, &Entry::unit);
  }
  absl::flat_hash_set<uint64_t> seen(found.size());
  std::vector<bool> holds_entry(fingerprints_.size());
  entries_.reserve(found.size());
  for (Entry* entry : found) {
    if (!seen.insert(entry->fingerprint).second) continue;
    holds_entry[entry->unit] = true;
    const Entry& kept = entries_.emplace_back(std::move(*entry));
    by_leaf_hash_.emplace_back(leaf_hash(kept.name), &kept);
  }
  std::ranges::sort(by_leaf_hash_);
  // Which other units a worker kept depends on timing.
  for (size_t unit = 0; unit < fingerprints_.size(); ++unit) {
    if (!holds_entry[unit]) {
      fingerprints_[unit] = Fingerprinted();
      outlines_[unit].reset();
    }
    if (first_damage_.empty()) first_damage_ = damage[unit];
  }
}

std::vector<const Catalog::Entry*> Catalog::with_leaf(std::string_view leaf) const {
  std::vector<const Entry*> found;
  for (const auto& [hash, entry] : std::ranges::equal_range(
           by_leaf_hash_, leaf_hash(leaf), {}, &std::pair<size_t, const Entry*>::first)) {
    if (leaf_name(entry->name) == leaf) found.push_back(entry);
  }
  return found;
}

std::optional<uint64_t> Catalog::fingerprint_of(size_t unit, DieAddress die) const {
  const Fingerprinted& known = fingerprints_[unit];
  const auto found = std::ranges::lower_bound(known, std::pair(die, uint64_t{0}));
  return found != known.end() && found->first == die ? std::optional(found->second) : std::nullopt;
}

}  // namespace padlens
