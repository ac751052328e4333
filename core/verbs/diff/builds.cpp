// Compares the layouts of two builds, each a list of scanned records and enums.
//
// Records are paired by name, or else through a typedef. Namesakes need more: they are one record
// only if the same function defines them, or if most of their members have the same names. One
// changed record changes all that hold it, so the changes that follow from others are told apart
// from their root causes.

#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>

#include "support/namesakes.h"
#include "verbs/diff/diff.h"
#include "verbs/diff/records.h"

namespace padlens {
namespace {

using Records = std::vector<const ScannedType*>;

// How many trailing parts two paths share, as builds may be in different folders.
size_t shared_tail(const std::string& left, const std::string& right) {
  const auto [end, ignored] =
      std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend());
  return left == right ? SIZE_MAX : std::count(left.rbegin(), end, '/');
}

class Pairing {
 public:
  Pairing(std::vector<RecordPair> chosen, RecordComparer& comparer)
      : pairs(std::move(chosen)), comparer_(comparer) {}

  void pair_by_names(const Scan& before, const Scan& after) {
    absl::flat_hash_set<const ScannedType*> old_chosen;
    absl::flat_hash_set<const ScannedType*> new_chosen;
    for (const auto& [old_type, new_type] : pairs) {
      old_chosen.insert(old_type);
      new_chosen.insert(new_type);
    }
    Records both;
    for (const ScannedType& type : before.types) {
      if (!old_chosen.contains(&type)) both.push_back(&type);
    }
    const size_t old_count = both.size();
    for (const ScannedType& type : after.types) {
      if (!new_chosen.contains(&type)) both.push_back(&type);
    }
    std::vector<bool> has_namesake(both.size());
    for (const Namesakes& namesakes : group_namesakes(both, &ScannedType::canonical)) {
      std::array<Records, 2> sides;
      for (const size_t index : namesakes) {
        sides[index < old_count ? 0 : 1].push_back(both[index]);
        has_namesake[index] = true;
      }
      pair_namesakes(std::move(sides[0]), std::move(sides[1]));
    }
    for (size_t index = 0; index < both.size(); ++index) {
      if (!has_namesake[index]) (index < old_count ? removed : added).push_back(both[index]);
    }
  }

  // A compiler leaves out a typedef that is not used, so a nameless record may go by another one.
  // And a record that has gained or changed its tag is still known by its typedef.
  void pair_by_typedefs() {
    const auto names_of = [](const ScannedType& type) {
      std::vector<std::string_view> names = {type.name};
      names.append_range(type.aliases);
      names.append_range(type.typedefs);
      return names;
    };
    std::map<std::string_view, const ScannedType*> by_old_name;
    for (const ScannedType* type : removed) {
      for (const std::string_view name : names_of(*type)) by_old_name.emplace(name, type);
    }
    std::set<const ScannedType*> paired;
    for (const ScannedType* type : added) {
      for (const std::string_view name : names_of(*type)) {
        const auto old = by_old_name.find(name);
        if (old == by_old_name.end() || old->second->canonical == type->canonical ||
            paired.contains(type))
          continue;
        paired.insert({old->second, type});
        pairs.emplace_back(old->second, type);
      }
    }
    for (Records* side : {&removed, &added})
      std::erase_if(*side, [&](const ScannedType* type) { return paired.contains(type); });
  }

  std::vector<RecordPair> pairs;
  Records removed;
  Records added;

 private:
  // Higher is likelier. Nothing if they are two different records.
  std::optional<std::tuple<bool, size_t, double>> likeness(const ScannedType& before,
                                                           const ScannedType& after,
                                                           bool is_only_choice) {
    const size_t tail = shared_tail("/" + before.place.file, "/" + after.place.file);
    if (!comparer_.compare(before, after)) return std::tuple(true, tail, 1);
    const std::string old_function = before.function();
    const std::string new_function = after.function();
    const double share = share_of_common_members(before, after);
    const bool are_local = !old_function.empty() && !new_function.empty();
    // Each file may have a record of its own under a name, if that is in a function or has no
    // linkage.
    const bool is_private = !old_function.empty() || !new_function.empty() ||
                            (before.name.contains("(anonymous namespace)") && tail == 0);
    const bool is_same = are_local ? old_function == new_function || (share == 1 && tail > 0)
                                   : share > 0.5 || (!is_private && (is_only_choice || tail > 0));
    return is_same ? std::optional(std::tuple(false, tail, share)) : std::nullopt;
  }

  void pair_namesakes(Records before, Records after) {
    const bool is_only_choice = before.size() == 1 && after.size() == 1;
    if (is_only_choice && before[0]->function().empty() && after[0]->function().empty() &&
        !before[0]->name.contains("(anonymous namespace)")) {
      pairs.emplace_back(before[0], after[0]);
      return;
    }
    // A saved scan is ranked and a build is not, and both must pair alike.
    for (Records* side : {&before, &after})
      std::ranges::sort(*side, {}, [](const ScannedType* type) {
        return std::tie(type->place.file, type->place.line, type->size, type->padding);
      });
    std::multimap<std::tuple<bool, size_t, double>, RecordPair, std::greater<>> candidates;
    for (const ScannedType* old_type : before) {
      for (const ScannedType* new_type : after) {
        if (const auto rank = likeness(*old_type, *new_type, is_only_choice))
          candidates.emplace(*rank, RecordPair(old_type, new_type));
      }
    }
    const bool has_one_old = before.size() == 1;
    for (const auto& [rank, pair] : candidates) {
      // A scan lists equal namesakes once, so a new layout under the one old name may be one of
      // them.
      const bool may_be_copy =
          has_one_old && std::get<double>(rank) > 0.5 && pair.second->function().empty();
      if (!std::ranges::contains(after, pair.second) ||
          (!std::ranges::contains(before, pair.first) && !may_be_copy))
        continue;
      std::erase(before, pair.first);
      std::erase(after, pair.second);
      pairs.push_back(pair);
    }
    removed.append_range(before);
    added.append_range(after);
  }

  RecordComparer& comparer_;
};

// A new enumerator changes nothing for those that were there, nor does a new name for a value.
std::vector<NumberChange> changed_values(const ScannedEnum& before, const ScannedEnum& after) {
  const std::map<std::string, int64_t> old_values(before.values.begin(), before.values.end());
  const std::map<std::string, int64_t> new_values(after.values.begin(), after.values.end());
  std::set<int64_t> newly_named;
  for (const auto& [name, value] : new_values) {
    if (!old_values.contains(name)) newly_named.insert(value);
  }
  std::vector<NumberChange> changes;
  for (const auto& [name, value] : old_values) {
    const auto found = new_values.find(name);
    if (found == new_values.end() ? !newly_named.contains(value) : found->second != value)
      changes.push_back(
          {name, value, found != new_values.end() ? std::optional(found->second) : std::nullopt});
  }
  std::ranges::stable_sort(changes, {}, &NumberChange::before);
  return changes;
}

void compare_enums(const Scan& before, const Scan& after, const ScanFilter& filter,
                   const std::set<std::string_view>& chosen_records, BuildDiff& diff) {
  std::multimap<std::string_view, const ScannedEnum*> new_enums;
  for (const ScannedEnum& item : after.enums) new_enums.emplace(item.name, &item);
  std::map<std::string_view, size_t> old_counts;
  for (const ScannedEnum& item : before.enums) ++old_counts[item.name];
  for (const ScannedEnum& old : before.enums) {
    const auto [first, last] = new_enums.equal_range(old.name);
    const bool has_namesakes = old_counts[old.name] > 1 || std::distance(first, last) > 1 ||
                               old.name.contains("(anonymous namespace)");
    std::optional<EnumChange> nearest;
    for (const auto& [name, item] : std::ranges::subrange(first, last)) {
      const bool is_chosen = filter.allows(old.name, old.place) ||
                             filter.allows(item->name, item->place) ||
                             std::ranges::any_of(old.holders, [&](const std::string& holder) {
                               return chosen_records.contains(holder);
                             });
      if (!is_chosen ||
          (has_namesakes && shared_tail("/" + old.place.file, "/" + item->place.file) == 0))
        continue;
      EnumChange change{&old, item, changed_values(old, *item)};
      if (!nearest || change.values.size() < nearest->values.size()) nearest = std::move(change);
    }
    diff.compared += nearest ? 1 : 0;
    if (nearest && (!nearest->values.empty() || old.size != nearest->after->size))
      diff.enum_changes.push_back(std::move(*nearest));
  }
}

void find_root_causes(std::vector<TypeChange>& changes) {
  std::set<std::string> reshaped;
  for (const TypeChange& change : changes) {
    if (change.before->size != change.after->size || change.before->align != change.after->align ||
        change.before->padding != change.after->padding)
      reshaped.insert(change.after->name);
  }
  for (TypeChange& change : changes) change.caused_by = causes_of(change, reshaped);
  std::ranges::stable_partition(changes,
                                [](const TypeChange& change) { return change.caused_by.empty(); });
}

}  // namespace

BuildDiff diff_builds(const Scan& before, const Scan& after, const ScanFilter& filter,
                      std::vector<RecordPair> pairs) {
  RecordComparer comparer(before, after);
  const size_t chosen_count = pairs.size();
  Pairing pairing(std::move(pairs), comparer);
  pairing.pair_by_names(before, after);
  pairing.pair_by_typedefs();

  BuildDiff diff{.added = std::move(pairing.added), .removed = std::move(pairing.removed)};
  std::set<std::string_view> chosen_records;
  for (size_t index = 0; const auto& [old_type, new_type] : pairing.pairs) {
    if (index++ >= chosen_count && !filter.allows(*old_type) && !filter.allows(*new_type)) continue;
    if (!filter.is_empty()) chosen_records.insert(old_type->name);
    ++diff.compared;
    // The library's versions name and arrange its insides differently.
    if (old_type->is_library && filter.names.empty() && old_type->size == new_type->size &&
        old_type->align == new_type->align)
      continue;
    if (std::optional<TypeChange> change = comparer.compare(*old_type, *new_type))
      (has_only_new_names(*change) ? diff.renames : diff.changes).push_back(std::move(*change));
  }
  compare_enums(before, after, filter, chosen_records, diff);
  // Which of the library's classes a build has says nothing of the program's own layouts.
  for (Records* side : {&diff.added, &diff.removed}) {
    std::erase_if(*side, [&](const ScannedType* type) {
      return !filter.allows(*type) || (type->is_library && filter.names.empty());
    });
    std::ranges::stable_sort(*side, {}, &ScannedType::canonical);
  }
  for (std::vector<TypeChange>* list : {&diff.changes, &diff.renames})
    std::ranges::stable_sort(*list, {}, [](const TypeChange& change) {
      return std::string_view(change.after->canonical);
    });
  find_root_causes(diff.changes);
  return diff;
}

}  // namespace padlens
