// Compares the layouts of two builds, each a list of scanned records.
//
// Records are paired by name. Where several share one, those from the same file pair first, and a
// record that has only typedefs for a name pairs through any of them. One changed record changes
// all that hold it, so the changes that follow from others are told apart from their root causes.

#include <map>
#include <set>

#include "model/type_name.h"
#include "support/namesakes.h"
#include "verbs/diff/diff.h"

namespace padlens {
namespace {

// A saved scan need not have strides.
std::optional<std::pair<uint64_t, uint64_t>> changed_strides(const ScannedMember& before,
                                                             const ScannedMember& after) {
  if (!before.stride || !after.stride || before.stride == after.stride) return std::nullopt;
  return std::pair(*before.stride, *after.stride);
}

struct FlatMember {
  std::string name;
  ScannedMember member;
  bool has_inner = false;

  bool operator==(const FlatMember& other) const {
    return name == other.name && member.range == other.member.range &&
           !changed_strides(member, other.member);
  }
};

// A record with no name is replaced by its members.
void flatten(std::vector<ScannedMember> members, const std::string& prefix,
             std::vector<FlatMember>& out) {
  for (ScannedMember& member : members) {
    std::vector<ScannedMember> inner = std::exchange(member.inner, {});
    const std::string inner_prefix =
        member.name.empty() || inner.empty() ? prefix : prefix + member.name + ".";
    if (!member.name.empty())
      out.push_back({prefix + canonical_name(member.name), std::move(member), !inner.empty()});
    flatten(std::move(inner), inner_prefix, out);
  }
}

std::vector<FlatMember> flat_members(const ScannedType& type) {
  std::vector<FlatMember> members;
  flatten(type.members(), "", members);
  return members;
}

// Spares two builds' records, most of which are unchanged, from being listed member by member.
bool are_twins(const Type& a, const Type& b) {
  return a.signature == b.signature &&
         std::ranges::equal(a.as_record()->members, b.as_record()->members,
                            [](const Member& left, const Member& right) {
                              return left.name == right.name &&
                                     !left.type->innermost().is_anonymous &&
                                     !right.type->innermost().is_anonymous;
                            });
}

bool same_layout(const ScannedType& a, const ScannedType& b) {
  if (a.size != b.size || a.align != b.align) return false;
  return (a.type != nullptr && b.type != nullptr && are_twins(*a.type, *b.type)) ||
         flat_members(a) == flat_members(b);
}

// Each gap, by the member that it follows.
std::map<std::string, BitRange> gaps_of(const ScannedType& type) {
  std::vector<FlatMember> members = flat_members(type);
  std::ranges::stable_sort(members, {},
                           [](const FlatMember& flat) { return flat.member.range.offset; });
  std::map<std::string, BitRange> gaps;
  std::string previous;
  Bits covered;
  for (const FlatMember& flat : members) {
    if (flat.member.range.offset > covered)
      gaps[previous] = BitRange::between(covered, flat.member.range.offset);
    if (flat.member.range.end() >= covered) previous = flat.name;
    covered = std::max(covered, flat.member.range.end());
  }
  if (covered < Bits::of_bytes(type.size))
    gaps[previous] = BitRange::between(covered, Bits::of_bytes(type.size));
  return gaps;
}

TypeChange compare(const ScannedType& before, const ScannedType& after) {
  TypeChange change{&before, &after};
  std::map<std::string, ScannedMember> old_members;
  for (FlatMember& flat : flat_members(before)) old_members[flat.name] = std::move(flat.member);
  for (const FlatMember& flat : flat_members(after)) {
    const auto old = old_members.extract(flat.name);
    const BitRange range = flat.member.range;
    if (old.empty()) {
      change.members.push_back(
          {.kind = MemberChange::Kind::kAdded, .name = flat.name, .after = range});
      continue;
    }
    const BitRange old_range = old.mapped().range;
    const auto strides = changed_strides(old.mapped(), flat.member);
    if (old_range == range && !strides) continue;
    MemberChange::Kind kind = strides ? MemberChange::Kind::kReshaped : MemberChange::Kind::kMoved;
    if (old_range.size != range.size) kind = MemberChange::Kind::kResized;
    change.members.push_back(
        {.kind = kind, .name = flat.name, .before = old_range, .after = range, .strides = strides});
  }
  for (const auto& [name, member] : old_members)
    change.members.push_back(
        {.kind = MemberChange::Kind::kRemoved, .name = name, .before = member.range});
  std::ranges::stable_partition(change.members, [](const MemberChange& member) {
    return member.kind != MemberChange::Kind::kMoved;
  });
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
  const std::vector<FlatMember> before = flat_members(*change.before);
  const std::vector<FlatMember> after = flat_members(*change.after);
  if (!std::ranges::equal(before, after, {}, &FlatMember::name, &FlatMember::name)) return {};
  std::set<std::string> causes;
  for (size_t i = 0; i < after.size(); ++i) {
    const ScannedMember& member = after[i].member;
    const bool is_changed =
        reshaped.contains(member.record) && member.type == before[i].member.type;
    if (is_changed) causes.insert(member.record);
    const bool is_resized = member.range.size != before[i].member.range.size ||
                            changed_strides(before[i].member, member);
    if (!is_changed && !after[i].has_inner && is_resized) return {};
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
                    BuildDiff& diff) {
  // A saved scan is ranked and a build is not, and both must pair alike.
  for (std::vector<const ScannedType*>* side : {&before, &after}) {
    std::ranges::sort(*side, {}, [](const ScannedType* type) {
      return std::tie(type->place.file, type->place.line, type->size, type->padding);
    });
  }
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
  diff.removed.insert(diff.removed.end(), before.begin(), before.end());
  diff.added.insert(diff.added.end(), after.begin(), after.end());
}

// A compiler leaves out a typedef that is not used, so a nameless record may go by another one.
void pair_by_aliases(BuildDiff& diff) {
  std::map<std::string_view, const ScannedType*> by_old_name;
  for (const ScannedType* type : diff.removed) {
    by_old_name.emplace(type->name, type);
    for (const std::string& alias : type->aliases) by_old_name.emplace(alias, type);
  }
  std::set<const ScannedType*> paired;
  for (const ScannedType* type : diff.added) {
    auto old = by_old_name.find(type->name);
    for (const std::string& alias : type->aliases) {
      if (old == by_old_name.end()) old = by_old_name.find(alias);
    }
    if (old == by_old_name.end() || old->second->canonical == type->canonical) continue;
    paired.insert({old->second, type});
    if (!same_layout(*old->second, *type)) diff.changes.push_back(compare(*old->second, *type));
  }
  for (std::vector<const ScannedType*>* side : {&diff.removed, &diff.added})
    std::erase_if(*side, [&](const ScannedType* type) { return paired.contains(type); });
}

}  // namespace

BuildDiff diff_builds(const std::vector<ScannedType>& before,
                      const std::vector<ScannedType>& after) {
  std::vector<const ScannedType*> both;
  both.reserve(before.size() + after.size());
  for (const ScannedType& type : before) both.push_back(&type);
  for (const ScannedType& type : after) both.push_back(&type);
  BuildDiff diff;
  std::vector<bool> is_paired(both.size());
  for (const Namesakes& namesakes : group_namesakes(both, &ScannedType::canonical)) {
    std::array<std::vector<const ScannedType*>, 2> sides;
    for (const size_t index : namesakes) {
      sides[index < before.size() ? 0 : 1].push_back(both[index]);
      is_paired[index] = true;
    }
    pair_namesakes(std::move(sides[0]), std::move(sides[1]), diff);
  }
  for (size_t index = 0; index < both.size(); ++index) {
    if (!is_paired[index])
      (index < before.size() ? diff.removed : diff.added).push_back(both[index]);
  }
  pair_by_aliases(diff);
  std::ranges::stable_sort(diff.added, {}, &ScannedType::canonical);
  std::ranges::stable_sort(diff.removed, {}, &ScannedType::canonical);
  std::ranges::stable_sort(diff.changes, {}, [](const TypeChange& change) {
    return std::string_view(change.after->canonical);
  });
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
