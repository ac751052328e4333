#include "analysis/scan_diff.h"

#include <filesystem>
#include <map>
#include <set>

namespace padlens {
namespace {

struct Flat {
  std::string name;
  const ScannedMember* member;

  bool operator==(const Flat& other) const {
    return name == other.name && member->range == other.member->range;
  }
};

// A record with no name is replaced by its members.
void flatten(const std::vector<ScannedMember>& members, const std::string& prefix,
             std::vector<Flat>& out) {
  for (const ScannedMember& member : members) {
    if (!member.name.empty()) out.push_back({prefix + canonical_name(member.name), &member});
    flatten(member.inner, member.name.empty() ? prefix : prefix + member.name + ".", out);
  }
}

std::vector<Flat> flat_members(const ScannedType& type) {
  std::vector<Flat> members;
  flatten(type.members, "", members);
  return members;
}

bool same_layout(const ScannedType& a, const ScannedType& b) {
  return a.size == b.size && a.align == b.align && flat_members(a) == flat_members(b);
}

// Each gap, by the member that it follows.
std::map<std::string, BitRange> gaps_of(const ScannedType& type) {
  std::vector<Flat> members = flat_members(type);
  std::ranges::stable_sort(members, {}, [](const Flat& flat) { return flat.member->range.offset; });
  std::map<std::string, BitRange> gaps;
  std::string previous;
  Bits covered;
  for (const Flat& flat : members) {
    if (flat.member->range.offset > covered)
      gaps[previous] = BitRange::between(covered, flat.member->range.offset);
    if (flat.member->range.end() >= covered) previous = flat.name;
    covered = std::max(covered, flat.member->range.end());
  }
  if (covered < Bits::of_bytes(type.size))
    gaps[previous] = BitRange::between(covered, Bits::of_bytes(type.size));
  return gaps;
}

TypeChange compare(const ScannedType& before, const ScannedType& after) {
  TypeChange change{&before, &after};
  std::map<std::string, BitRange> old_ranges;
  for (const Flat& flat : flat_members(before)) old_ranges[flat.name] = flat.member->range;
  for (const Flat& flat : flat_members(after)) {
    const auto old = old_ranges.extract(flat.name);
    const BitRange range = flat.member->range;
    if (old.empty()) {
      change.members.push_back({"added", flat.name, std::nullopt, range});
    } else if (old.mapped() != range) {
      change.members.push_back(
          {old.mapped().size != range.size ? "resized" : "moved", flat.name, old.mapped(), range});
    }
  }
  for (const auto& [name, range] : old_ranges)
    change.members.push_back({"removed", name, range, std::nullopt});
  std::ranges::stable_partition(change.members,
                                [](const MemberChange& member) { return member.what != "moved"; });
  const std::map<std::string, BitRange> old_gaps = gaps_of(before);
  for (const auto& [previous, gap] : gaps_of(after)) {
    const auto old = old_gaps.find(previous);
    if (old == old_gaps.end() || old->second.size < gap.size) change.new_holes.push_back(gap);
  }
  std::ranges::sort(change.new_holes, {}, &BitRange::offset);
  return change;
}

// A change follows from others if the members are the same, in order, and only those of changed
// types differ in size.
std::vector<std::string> causes_of(const TypeChange& change,
                                   const std::set<std::string>& reshaped) {
  const std::vector<Flat> before = flat_members(*change.before);
  const std::vector<Flat> after = flat_members(*change.after);
  if (!std::ranges::equal(before, after, {}, &Flat::name, &Flat::name)) return {};
  std::set<std::string> causes;
  for (size_t i = 0; i < after.size(); ++i) {
    const ScannedMember& member = *after[i].member;
    const bool is_changed =
        reshaped.contains(member.record) && member.type == before[i].member->type;
    if (is_changed) causes.insert(member.record);
    if (!is_changed && member.inner.empty() && member.range.size != before[i].member->range.size)
      return {};
  }
  return {causes.begin(), causes.end()};
}

// How many trailing parts two paths share, as builds may be in different folders.
size_t shared_tail(const std::string& left, const std::string& right) {
  const auto [end, ignored] =
      std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend());
  return left == right ? SIZE_MAX : std::count(left.rbegin(), end, '/');
}

void pair_namesakes(std::vector<const ScannedType*> before, std::vector<const ScannedType*> after,
                    ScanDiff& diff) {
  // A scan lists equal namesakes once, so a new layout under the one old name may be one of them.
  if (before.size() == 1) before.resize(std::max<size_t>(after.size(), 1), before.front());
  while (!before.empty() && !after.empty()) {
    std::tuple<size_t, bool, size_t, size_t> best;
    for (size_t i = 0; i < before.size(); ++i) {
      for (size_t j = 0; j < after.size(); ++j) {
        best = std::max(best, {shared_tail(before[i]->place.file, after[j]->place.file),
                               same_layout(*before[i], *after[j]), i, j});
      }
    }
    const auto [tail, is_same, i, j] = best;
    if (!is_same) diff.changes.push_back(compare(*before[i], *after[j]));
    before.erase(before.begin() + static_cast<ptrdiff_t>(i));
    after.erase(after.begin() + static_cast<ptrdiff_t>(j));
  }
  for (const ScannedType* type : before) diff.removed.push_back(type->name);
  for (const ScannedType* type : after) diff.added.push_back(type->name);
}

}  // namespace

ScanDiff diff_scans(const std::vector<ScannedType>& before, const std::vector<ScannedType>& after) {
  std::map<std::string, std::array<std::vector<const ScannedType*>, 2>> by_name;
  for (const ScannedType& type : before) by_name[canonical_name(type.name)][0].push_back(&type);
  for (const ScannedType& type : after) by_name[canonical_name(type.name)][1].push_back(&type);
  ScanDiff diff;
  for (auto& [name, sides] : by_name)
    pair_namesakes(std::move(sides[0]), std::move(sides[1]), diff);
  std::set<std::string> reshaped;
  for (const TypeChange& change : diff.changes) {
    if (change.before->size != change.after->size || change.before->align != change.after->align ||
        change.before->padding != change.after->padding) {
      reshaped.insert(change.after->name);
    }
  }
  for (TypeChange& change : diff.changes) change.caused_by = causes_of(change, reshaped);
  std::ranges::stable_partition(diff.changes,
                                [](const TypeChange& change) { return change.caused_by.empty(); });
  return diff;
}

}  // namespace padlens
