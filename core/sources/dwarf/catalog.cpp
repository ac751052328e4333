#include "sources/dwarf/catalog.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <dwarf.h>

#include "model/type_name.h"
#include "sources/dwarf/fingerprint.h"
#include "support/huge_pages.h"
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

uint16_t hash_of_start(const char* name) {
  constexpr size_t kLetters = 8;
  uint16_t hash = 0;
  for (size_t i = 0; name != nullptr && i < kLetters && name[i] != '\0' && name[i] != '<'; ++i)
    hash = (hash * 31) + name[i];
  return hash;
}

KeptOutline kept_copy(const Outline& outline) {
  KeptOutline kept{outline};
  kept.name_starts.reserve(outline.items().size());
  for (const Outline::Item& item : outline.items())
    kept.name_starts.push_back(hash_of_start(item.name));
  return kept;
}

bool defines(const KeptOutline& kept, const std::string& leaf) {
  const uint16_t wanted = hash_of_start(leaf.c_str());
  for (size_t i = 0; i < kept.name_starts.size(); ++i) {
    if (kept.name_starts[i] != wanted) continue;
    const Outline::Item& item = kept.outline.items()[i];
    if (!item.is_declaration && has_leaf(item.name, leaf)) return true;
  }
  return false;
}

size_t leaf_hash(std::string_view name) { return std::hash<std::string_view>{}(leaf_name(name)); }

}  // namespace

// Kept on cache lines of its own, as each thread writes to one all the time.
struct alignas(128) Catalog::Worker {
  Skipper skipper;
  Outline outline;
  Fingerprints fingerprints{skipper, outline};
  absl::flat_hash_map<uint64_t, uint32_t> seen;
  struct Found {
    Entry entry;
    uint64_t fingerprint;  // Zero where there are no copies: of a variable, or in a lone unit.
    size_t* merged = nullptr;
  };
  std::deque<Found> found;
  std::vector<Copy> in_unit;

  // Returns whether the unit had a definition that this worker had not seen.
  bool index(unsigned number, size_t unit, const CatalogFilter& filter, bool has_other_units) {
    const size_t before = found.size();
    if (has_other_units) fingerprints.reset();
    in_unit.clear();
    for (const Outline::Item& item : outline.items()) {
      if (item.is_declaration || item.is_variant ||
          (filter.leaf && !has_leaf(item.name, *filter.leaf)))
        continue;
      const bool is_variable = item.tag == DW_TAG_variable;
      if (is_variable && item.name == nullptr) continue;
      const uint64_t fingerprint = has_other_units && !is_variable ? fingerprints.of(item.die) : 0;
      // vector<A> and vector<B> would be taken for copies.
      const bool lacks_arguments = outline.has_simple_names();
      if (fingerprint != 0 && !lacks_arguments) {
        const auto [first, is_new] = seen.try_emplace(fingerprint, found.size());
        in_unit.push_back({item.die, number, first->second});
        if (!is_new) continue;
      }
      found.push_back(
          {{item.name != nullptr ? outline.prefix(item.scope) + item.name : "", item.die, unit,
            item.tag, outline.is_local(item.scope), lacks_arguments ? fingerprint | 1 : 0},
           lacks_arguments ? 0 : fingerprint});
    }
    return found.size() > before;
  }
};

Catalog::Catalog(const Units& units, const CatalogFilter& filter, Progress& progress)
    : copies_(units.all().size()), outlines_(units.all().size()) {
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
    std::optional<KeptOutline>* kept =
        filter.kept_outlines != nullptr ? &(*filter.kept_outlines)[unit] : nullptr;
    if (kept != nullptr && *kept && !defines(**kept, *filter.leaf)) return;
    const bool is_lent = kept != nullptr && *kept;
    if (is_lent) std::swap(worker.outline, (*kept)->outline);
    attempt([&] {
      if (is_lent) {
        worker.skipper.enter(units.all()[unit]);
        return;
      }
      worker.outline.read(worker.skipper, units.all()[unit], filter.enter_functions);
      if (kept != nullptr) *kept = kept_copy(worker.outline);
    });
    attempt([&] {
      if (!worker.index(number, unit, filter, units.all().size() > 1)) return;
      copies_[unit] = worker.in_unit;
      if (!worker.outline.is_c() && !filter.leaf)
        outlines_[unit] = std::make_shared<Outline>(worker.outline);
    });
    if (is_lent) std::swap(worker.outline, (*kept)->outline);
  };
  parallel_for(filter.unit ? 1 : units.all().size(), workers.size(), "Reading types", progress,
               index_unit);

  merge(workers);
  const auto first = std::ranges::find_if_not(damage, &std::string::empty);
  if (first != damage.end()) first_damage_ = *first;
}

// Keeps the first of each definition in the order of the file, whichever worker found it.
void Catalog::merge(std::vector<Worker>& workers) {
  std::vector<Worker::Found*> all;
  merged_.resize(workers.size());
  for (size_t number = 0; number < workers.size(); ++number) {
    const auto known = std::ssize(all);
    merged_[number].resize(workers[number].found.size());
    for (size_t* merged = merged_[number].data(); Worker::Found& next : workers[number].found) {
      next.merged = merged++;
      all.push_back(&next);
    }
    std::ranges::inplace_merge(all, all.begin() + known, {},
                               [](const Worker::Found* next) { return next->entry.unit; });
  }
  absl::flat_hash_map<uint64_t, size_t> seen;
  std::vector<bool> holds_entry(copies_.size());
  reserve_large(entries_, all.size());
  for (Worker::Found* next : all) {
    *next->merged = next->fingerprint != 0
                        ? seen.try_emplace(next->fingerprint, entries_.size()).first->second
                        : entries_.size();
    if (*next->merged != entries_.size()) continue;
    holds_entry[next->entry.unit] = true;
    entries_.push_back(std::move(next->entry));
  }
  // Which other units a worker kept depends on timing.
  for (size_t unit = 0; unit < copies_.size(); ++unit) {
    if (holds_entry[unit]) continue;
    copies_[unit] = std::vector<Copy>();
    outlines_[unit].reset();
  }
}

void Catalog::complete_names(const std::function<std::string(DieAddress)>& full_name_of) {
  absl::flat_hash_set<std::pair<std::string, uint64_t>> seen;
  for (Entry& entry : entries_) {
    if (entry.fingerprint_to_merge == 0 || entry.name.empty()) continue;
    entry.name = full_name_of(entry.die);
    if (entry.tag != DW_TAG_variable &&
        !seen.emplace(entry.name, entry.fingerprint_to_merge).second)
      entry.name.clear();
  }
}

std::vector<const Catalog::Entry*> Catalog::with_leaf(std::string_view leaf) const {
  if (first_with_hash_.empty()) {
    first_with_hash_.resize(std::bit_ceil(entries_.size() + 1));
    next_with_hash_.resize(entries_.size());
    NoProgress progress;
    parallel_for_each(entries_.size(), "", progress, [&](size_t index) {
      next_with_hash_[index] = leaf_hash(entries_[index].name) & (first_with_hash_.size() - 1);
    });
    for (size_t index = entries_.size(); index-- > 0;)
      next_with_hash_[index] = std::exchange(first_with_hash_[next_with_hash_[index]], index + 1);
  }
  std::vector<const Entry*> found;
  for (size_t at = first_with_hash_[leaf_hash(leaf) & (first_with_hash_.size() - 1)]; at != 0;
       at = next_with_hash_[at - 1]) {
    if (leaf_name(entries_[at - 1].name) == leaf) found.push_back(&entries_[at - 1]);
  }
  return found;
}

std::optional<size_t> Catalog::entry_like(size_t unit, DieAddress die) const {
  const std::vector<Copy>& known = copies_[unit];
  const auto found = std::ranges::lower_bound(known, die, {}, &Copy::die);
  if (found == known.end() || found->die != die) return std::nullopt;
  return merged_[found->worker][found->entry];
}

}  // namespace padlens
