#include <fmt/format.h>
#include <fmt/ranges.h>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/diff/report.h"

namespace padlens {
namespace {

std::vector<std::string> short_names(const std::vector<const ScannedType*>& types,
                                     const Page& page) {
  std::vector<std::string> names;
  for (const ScannedType* type : types) names.push_back(type_text(type->name, page));
  return names;
}

std::string detail_of(const MemberChange& change) {
  const BitRange before = change.before.value_or(BitRange());
  const BitRange after = change.after.value_or(before);
  if (!change.before || !change.after)
    return fmt::format("{} at {}", amount_text(after.size), offset_text(after.offset));
  std::vector<std::string> parts;
  if (!change.old_name.empty()) parts.push_back("was " + change.old_name);
  if (change.types)
    parts.push_back(fmt::format("{} -> {}", short_type_name(change.types->first),
                                short_type_name(change.types->second)));
  if (before.size != after.size)
    parts.push_back(
        fmt::format("size {} -> {}", offset_text(before.size), offset_text(after.size)));
  if (before.offset != after.offset)
    parts.push_back(
        fmt::format("offset {} -> {}", offset_text(before.offset), offset_text(after.offset)));
  if (change.strides)
    parts.push_back(
        fmt::format("each element {} -> {}", change.strides->first, change.strides->second));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string place_text(const SourceLine& place) {
  return place.file.empty() ? "" : fmt::format(" ({})", short_place(place));
}

void add_number_lines(const std::vector<NumberChange>& changes, std::string_view prefix,
                      std::string_view noun, size_t most, std::vector<std::string>& lines) {
  for (const auto& [name, before, after] :
       std::span(changes).first(std::min(most, changes.size()))) {
    const std::string_view verb = !before          ? "added"
                                  : !after         ? "removed"
                                  : prefix.empty() ? "changed"
                                                   : "moved";
    const std::string numbers = before && after
                                    ? fmt::format("{} -> {}", *before, *after)
                                    : std::to_string(before.value_or(after.value_or(0)));
    lines.push_back(
        fmt::format("{:<8} {}{}: {} {}", verb, prefix, short_type_name(name), noun, numbers));
  }
  if (changes.size() > most)
    lines.push_back(fmt::format("and {} (--all)",
                                counted(changes.size() - most, fmt::format("more {}", noun))));
}

void print_lines(const std::vector<std::string>& lines, Page& page) {
  page.paragraph(lines.front(), Ink::kStrong);
  for (const std::string& line : std::span(lines).subspan(1)) page.paragraph(line, Ink::kPlain, 2);
  page.blank_line();
}

std::string growth_text(int64_t growth) {
  return (growth < 0 ? "-" : "+") + size_text(std::abs(growth));
}

enum class Counted : uint8_t { kBlocks, kObjects };

void print_growth(const std::vector<CensusDiff::Change>& changes, Counted counted_things,
                  size_t top, Page& page) {
  if (changes.empty()) return;
  const bool are_blocks = counted_things == Counted::kBlocks;
  Columns columns({{"change", true},
                   {"now", true},
                   {are_blocks ? "blocks" : "objects", true},
                   {"were", true},
                   {"type", false, 18},
                   {are_blocks ? "held by" : "", false, 18}});
  for (const CensusDiff::Change& change : std::span(changes).first(std::min(top, changes.size()))) {
    const HeapRow& row = change.row;
    columns.add({{growth_text(change.growth()), change.growth() > 0 ? Ink::kAlarm : Ink::kGood},
                 {size_text(change.bytes[1])},
                 {std::to_string(change.counts[1])},
                 {std::to_string(change.counts[0]), Ink::kFaint},
                 {blocks_text(row, page)},
                 {row.is_reachable ? type_text(row.held_by.value_or(""), page) : "(unreachable)",
                  Ink::kFaint}});
  }
  page.blank_line();
  columns.print(page);
  if (changes.size() > top)
    page.paragraph(fmt::format("{} more left out (--all).", changes.size() - top), Ink::kFaint);
}

}  // namespace

std::vector<std::string> lines_of(const TypeChange& change, const std::string& name,
                                  size_t most_moved) {
  const ScannedType& before = *change.before;
  const ScannedType& after = *change.after;
  std::vector<std::string> lines = {fmt::format(
      "{}{}: {} -> {} bytes{}{}",
      before.canonical != after.canonical ? short_type_name(before.name) + " and " : "", name,
      before.size, after.size,
      before.align != after.align ? fmt::format(", alignment {} -> {}", before.align, after.align)
                                  : "",
      place_text(after.place))};
  for (size_t moved = 0; const MemberChange& member : change.members) {
    if (member.kind == MemberChange::Kind::kMoved && moved++ == most_moved) {
      lines.push_back(fmt::format("and {} more moved", &change.members.back() - &member + 1));
      break;
    }
    lines.push_back(
        fmt::format("{:<8} {}: {}", name_of(member.kind), member.name, detail_of(member)));
  }
  add_number_lines(change.slots, "virtual ", "slot", most_moved, lines);
  for (const BitRange hole : change.new_holes)
    lines.push_back(
        fmt::format("new hole {} at {}", amount_text(hole.size), offset_text(hole.offset)));
  return lines;
}

std::vector<std::string> lines_of(const EnumChange& change, size_t most) {
  const ScannedEnum& after = *change.after;
  std::vector<std::string> lines = {
      fmt::format("enum {}{}{}", short_type_name(after.name),
                  change.before->size != after.size
                      ? fmt::format(": {} -> {} bytes", change.before->size, after.size)
                      : "",
                  place_text(after.place))};
  add_number_lines(change.values, "", "value", most, lines);
  return lines;
}

void print(const CensusDiff& diff, Page& page) {
  const auto& [before, after] = diff.heap_bytes;
  if (before && after) {
    page.paragraph(
        fmt::format("The heap went from {} to {} ({}).", size_text(*before), size_text(*after),
                    growth_text(static_cast<int64_t>(*after - *before))),
        Ink::kStrong);
  }
  if (!diff.has_rows) {
    page.paragraph("Only objects are compared, as not both censuses list the blocks of a heap.");
  } else if (diff.allocators[0] != diff.allocators[1]) {
    page.paragraph(
        fmt::format("The allocator went from {} to {}, which rounds sizes in another way.",
                    diff.allocators[0], diff.allocators[1]));
  }
  print_growth(diff.rows, Counted::kBlocks, diff.most_listed, page);
  std::vector<CensusDiff::Change> types = diff.types;
  std::erase_if(types, [&](const CensusDiff::Change& change) {
    const std::string name = change.row.type.value_or("");
    return diff.most_listed != SIZE_MAX &&
           (is_library_plumbing(name) || name.starts_with("(anonymous ")) &&
           !name.starts_with("(anonymous namespace)");
  });
  print_growth(types, Counted::kObjects, diff.most_listed, page);
  if (diff.rows.empty() && diff.types.empty())
    page.paragraph("Nothing grew or shrank.", Ink::kGood);
  for (size_t side = 0; side < 2; ++side) {
    for (const std::string& problem : diff.problems.at(side))
      page.paragraph(fmt::format("Note on the {} one: {}.", side == 0 ? "old" : "new", problem),
                     Ink::kAlarm);
  }
}

std::string_view name_of(MemberChange::Kind kind) {
  constexpr std::array kNames = {"added",    "removed", "moved",  "resized",
                                 "reshaped", "retyped", "renamed"};
  return kNames.at(std::to_underlying(kind));
}

void print(const BuildDiff& diff, Page& page) {
  const size_t most = diff.most_listed;
  for (const EnumChange& change : diff.enum_changes) print_lines(lines_of(change, most), page);
  std::vector<std::string> followers;
  for (const TypeChange& change : diff.changes) {
    if (change.caused_by.empty()) {
      print_lines(lines_of(change, type_text(change.after->name, page), most), page);
    } else {
      followers.push_back(fmt::format("{} ({} -> {})", type_text(change.after->name, page),
                                      change.before->size, change.after->size));
    }
  }
  if (!followers.empty())
    page.paragraph(fmt::format("{} changed only by holding those: {}.",
                               counted(followers.size(), "more type"), first_few(followers, most)));
  if (diff.changes.empty() && diff.enum_changes.empty())
    page.paragraph(
        fmt::format("No layout changed, in {} that both have.", counted(diff.compared, "type")),
        Ink::kGood);
  std::vector<std::string> renames;
  for (const TypeChange& change : diff.renames) {
    for (const MemberChange& member : change.members)
      renames.push_back(fmt::format("{}.{} to {}", type_text(change.after->name, page),
                                    member.old_name, member.name));
  }
  if (!renames.empty())
    page.paragraph(fmt::format("Only renamed: {}.", first_few(renames, most)), Ink::kFaint);
  if (!diff.added.empty())
    page.paragraph(
        fmt::format("Only in the new one: {}.", first_few(short_names(diff.added, page), most)),
        Ink::kFaint);
  if (!diff.removed.empty())
    page.paragraph(
        fmt::format("Only in the old one: {}.", first_few(short_names(diff.removed, page), most)),
        Ink::kFaint);
}

void print(const ValueDiff& diff, Page& page) {
  Columns columns({{"offset", true},
                   {"where", false, 24},
                   {diff.labels[0], false, 20},
                   {diff.labels[1], false, 20}});
  for (const ValueDiff::Difference& difference : diff.differences) {
    const Ink ink =
        difference.kind == ValueDiff::Difference::Kind::kMember ? Ink::kPlain : Ink::kPadding;
    columns.add({{offset_text(difference.range.offset)},
                 {difference.name, ink},
                 {difference.values[0], ink},
                 {difference.values[1], ink}});
  }
  if (!diff.differences.empty()) columns.print(page);
  if (diff.has_more) page.paragraph("There are more (--all).", Ink::kFaint, 1);
  if (!diff.differences.empty()) page.blank_line();
  const std::string hidden = diff.unused_bytes == 0    ? "padding"
                             : diff.padding_bytes == 0 ? "unused bytes"
                                                       : "padding and unused bytes";
  const std::string hidden_bytes = counted(diff.padding_bytes + diff.unused_bytes, "byte");
  if (diff.member_bytes != 0) {
    page.paragraph(fmt::format("Members differ in {}{}.", counted(diff.member_bytes, "byte"),
                               diff.padding_bytes + diff.unused_bytes != 0
                                   ? fmt::format(", and {} in {}", hidden, hidden_bytes)
                                   : ""));
  } else if (diff.padding_bytes + diff.unused_bytes != 0) {
    page.paragraph(fmt::format("They differ only in {} ({}): the members are equal, but memcmp and "
                               "hashes of the bytes are not.",
                               hidden, hidden_bytes),
                   Ink::kAlarm);
  } else {
    page.paragraph(diff.unavailable_bytes == 0 ? "They are identical, padding included."
                                               : "What can be read of them is identical.",
                   Ink::kGood);
  }
  if (diff.unavailable_bytes != 0)
    page.paragraph(
        fmt::format("{} unavailable, and not compared.", counted(diff.unavailable_bytes, "byte")),
        Ink::kFaint);
}

}  // namespace padlens
