#include "verbs/diff/records.h"

#include <map>
#include <ranges>

#include "model/type_name.h"
#include "support/limits.h"
#include "support/text.h"
#include "value/stdlib/names.h"
#include "verbs/scan/scan.h"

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
  flatten(type.insides()->members, "", members);
  return members;
}

// Spares two builds' records, most of which are unchanged, from being listed member by member.
bool are_twins(const Type& a, const Type& b) {
  return a.signature == b.signature && !a.as_record()->is_dynamic &&
         std::ranges::equal(
             a.as_record()->members, b.as_record()->members,
             [](const Member& left, const Member& right) {
               return left.name == right.name &&
                      (!left.type->is(Kind::kEnum) || left.type->name == right.type->name) &&
                      !left.type->innermost().is_anonymous && !right.type->innermost().is_anonymous;
             });
}

// Each gap, by the member that it follows.
std::map<std::string, BitRange> gaps_of(std::vector<FlatMember> members, uint64_t size) {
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
  if (covered < Bits::of_bytes(size))
    gaps[previous] = BitRange::between(covered, Bits::of_bytes(size));
  return gaps;
}

// "std::pair<_, int>" for "std::pair<Item, int>".
std::string without_own_names(const std::string& name) {
  if (name.contains("lambda")) return std::string(leaf_name(name));
  return with_arguments_replaced(canonical_name(name), [](const std::string& word) {
    return is_library_name(word) || !kind_by_spelling(word).empty() ||
                   is_one_of(word, "unsigned", "signed", "char", "const")
               ? word
               : "_";
  });
}

// Another enum is the same if it has all the old one's values.
bool has_other_values(const Scan& before, const Scan& after, const std::string& old_name,
                      const std::string& new_name) {
  const auto old_enum = std::ranges::find(before.enums, old_name, &ScannedEnum::name);
  const auto new_enum = std::ranges::find(after.enums, new_name, &ScannedEnum::name);
  return old_enum != before.enums.end() && new_enum != after.enums.end() &&
         !std::ranges::all_of(std::views::values(old_enum->values), [&](int64_t value) {
           return std::ranges::contains(std::views::values(new_enum->values), value);
         });
}

bool are_kinds_alike(const ScannedMember& before, const ScannedMember& after) {
  return before.kind == after.kind || before.kind.empty() || after.kind.empty();
}

// A member that is gone and one that is new are the same if they are alike, and stand at the same
// offset or behind the same neighbour. This gives the old one the new name, and notes its own.
std::map<std::string, std::string> find_renames(std::vector<FlatMember>& before,
                                                const std::vector<FlatMember>& after) {
  std::set<std::string> old_names;
  std::map<std::string, size_t> new_places;
  for (const FlatMember& flat : before) old_names.insert(flat.name);
  for (const FlatMember& flat : after) new_places.emplace(flat.name, &flat - after.data());
  std::multimap<Bits, size_t> added;
  for (const auto& [name, place] : new_places) {
    if (!old_names.contains(name)) added.emplace(after[place].member.range.offset, place);
  }
  std::map<std::string, std::string> old_name_of;
  for (size_t next_place = 0; FlatMember& flat : before) {
    const auto take = [&](size_t place) {
      if (place >= after.size() || new_places.contains(flat.name) ||
          old_names.contains(after[place].name))
        return;
      const ScannedMember& other = after[place].member;
      if (other.range.size == flat.member.range.size && are_kinds_alike(flat.member, other) &&
          old_name_of.emplace(after[place].name, flat.name).second)
        flat.name = after[place].name;
    };
    for (auto [same_offset, end] = added.equal_range(flat.member.range.offset); same_offset != end;
         ++same_offset)
      take(same_offset->second);
    if (next_place < after.size() && after[next_place].member.type == flat.member.type)
      take(next_place);
    const auto place = new_places.find(flat.name);
    next_place = place != new_places.end() ? place->second + 1 : SIZE_MAX;
  }
  return old_name_of;
}

std::vector<NumberChange> changed_slots(const ScannedType& before, const ScannedType& after) {
  const auto old_functions = before.insides()->virtual_functions;
  const auto new_functions = after.insides()->virtual_functions;
  if (!old_functions || !new_functions) return {};
  std::map<std::string, NumberChange> by_signature;
  for (const VirtualFunction& function : *old_functions)
    by_signature.try_emplace(canonical_name(function.signature), function.signature)
        .first->second.before = function.slot;
  for (const VirtualFunction& function : *new_functions)
    by_signature.try_emplace(canonical_name(function.signature), function.signature)
        .first->second.after = function.slot;
  std::vector<NumberChange> changes;
  for (auto& [signature, change] : by_signature) {
    if (change.before != change.after) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, {}, [](const NumberChange& change) {
    return change.after.or_else([&] { return change.before; });
  });
  return changes;
}

}  // namespace

const ScannedType* RecordComparer::record_named(size_t side, const std::string& name) {
  auto& known = by_name_.at(side);
  if (known.empty()) {
    for (const ScannedType& type : scans_.at(side)->types) known.emplace(type.name, &type);
  }
  const auto found = known.find(name);
  return found != known.end() ? found->second : nullptr;
}

// A record under another name is the same if its layout is. A saved scan lacks the standard
// library's, and then its name must be the same but for those of the program's own types.
bool RecordComparer::is_retyped(const ScannedMember& before, const ScannedMember& after,
                                unsigned depth) {
  if (!are_kinds_alike(before, after) || (before.stride.has_value() != after.stride.has_value() &&
                                          before.type.contains('[') != after.type.contains('[')))
    return true;
  if (before.kind == "enum" && before.type != after.type)
    return has_other_values(*scans_[0], *scans_[1], before.type, after.type);
  if (before.record == after.record || before.record.empty() || after.record.empty() ||
      canonical_name(before.record) == canonical_name(after.record))
    return false;
  const ScannedType* old_record = record_named(0, before.record);
  const ScannedType* new_record = record_named(1, after.record);
  if (old_record == nullptr || new_record == nullptr)
    return without_own_names(before.record) != without_own_names(after.record);
  if (const auto [known, is_new] = differs_.try_emplace({old_record, new_record});
      !is_new || depth > limits::kTypeNesting)
    return known->second;
  const std::optional<TypeChange> inner = compare(*old_record, *new_record, depth + 1);
  return differs_[{old_record, new_record}] = inner && !has_only_new_names(*inner);
}

std::optional<TypeChange> RecordComparer::compare(const ScannedType& before,
                                                  const ScannedType& after, unsigned depth) {
  using enum MemberChange::Kind;
  const bool has_same_size = before.size == after.size && before.align == after.align;
  if (has_same_size && before.type != nullptr && after.type != nullptr &&
      are_twins(*before.type, *after.type))
    return std::nullopt;
  TypeChange change{.before = &before, .after = &after, .slots = changed_slots(before, after)};
  std::vector<FlatMember> old_list = flat_members(before);
  const std::vector<FlatMember> new_list = flat_members(after);
  const bool has_same_names =
      std::ranges::equal(old_list, new_list, {}, &FlatMember::name, &FlatMember::name);
  auto old_name_of =
      has_same_names ? std::map<std::string, std::string>() : find_renames(old_list, new_list);
  std::multimap<std::string_view, const ScannedMember*> old_members;
  for (const FlatMember& flat : old_list) old_members.emplace(flat.name, &flat.member);
  for (const auto& [name, member, has_inner] : new_list) {
    const auto found = old_members.lower_bound(name);
    if (found == old_members.end() || found->first != name) {
      change.members.push_back({.kind = kAdded, .name = name, .after = member.range});
      continue;
    }
    const ScannedMember& old = *old_members.extract(found).mapped();
    MemberChange item{.name = name,
                      .before = old.range,
                      .after = member.range,
                      .strides = changed_strides(old, member),
                      .old_name = old_name_of[name]};
    if (is_retyped(old, member, depth)) item.types = {old.type, member.type};
    // Where a typedef kept its name, only the kind tells what happened.
    if (item.types && old.type == member.type)
      item.types = {fmt::format("{} ({})", old.type, old.kind),
                    fmt::format("{} ({})", member.type, member.kind)};
    if (old.range == member.range && !item.strides && !item.types && item.old_name.empty())
      continue;
    item.kind = old.range.size != member.range.size ? kResized
                : item.strides                      ? kReshaped
                : item.types                        ? kRetyped
                : old.range != member.range         ? kMoved
                                                    : kRenamed;
    change.members.push_back(std::move(item));
  }
  for (const auto& [name, member] : old_members)
    change.members.push_back(
        {.kind = kRemoved, .name = std::string(name), .before = member->range});
  if (has_same_size && change.members.empty() && change.slots.empty()) return std::nullopt;

  std::ranges::stable_partition(change.members,
                                [](const MemberChange& member) { return member.kind != kMoved; });
  const std::map<std::string, BitRange> old_gaps = gaps_of(old_list, before.size);
  for (const auto& [previous, gap] : gaps_of(new_list, after.size)) {
    const auto old = old_gaps.find(previous);
    const auto is_same_gap = [&](const auto& other) { return other.second == gap; };
    if ((old == old_gaps.end() || old->second.size < gap.size) &&
        std::ranges::none_of(old_gaps, is_same_gap))
      change.new_holes.push_back(gap);
  }
  std::ranges::sort(change.new_holes, {}, &BitRange::offset);
  return change;
}

bool has_only_new_names(const TypeChange& change) {
  return change.before->size == change.after->size && change.before->align == change.after->align &&
         change.slots.empty() &&
         std::ranges::all_of(change.members, [](const MemberChange& member) {
           return member.kind == MemberChange::Kind::kRenamed;
         });
}

double share_of_common_members(const ScannedType& left, const ScannedType& right) {
  std::set<std::string> names;
  for (FlatMember& flat : flat_members(left)) names.insert(std::move(flat.name));
  const std::vector<FlatMember> others = flat_members(right);
  const auto common = std::ranges::count_if(
      others, [&](const FlatMember& flat) { return names.contains(flat.name); });
  return static_cast<double>(common) /
         static_cast<double>(std::max<size_t>(std::min(names.size(), others.size()), 1));
}

std::vector<std::string> causes_of(const TypeChange& change,
                                   const std::set<std::string>& reshaped) {
  if (!change.slots.empty() || std::ranges::any_of(change.members, [](const MemberChange& member) {
        return member.types.has_value();
      }))
    return {};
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

}  // namespace padlens
