#include <fmt/format.h>
#include <fmt/ranges.h>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/why/report.h"

namespace padlens {

void print(const Derivation& derivation, Page& page) {
  const Type& type = derivation.type;
  page.paragraph(fmt::format("{} on {}, by {}.", type_text(derivation.name, page),
                             type.target->name, derivation.rules),
                 Ink::kStrong);
  page.blank_line();
  Columns columns({{"member", false, 14},
                   {"size", true},
                   {"own", true},
                   {"specified", false, 9},
                   {"effective", true},
                   {"offset", true},
                   {"", false, 20}});
  std::vector<std::string> misaligned;
  for (const Derivation::Line& line : derivation.lines) {
    const Member& member = *line.member;
    const std::string name = member.is_base() ? type_text(member.name, page) : label_of(member);
    const std::string hole =
        line.hole.is_zero() ? "" : fmt::format("skips {}:", amount_text(line.hole));
    columns.add({{name},
                 {offset_text(member.size)},
                 {std::to_string(line.step.own_align)},
                 {line.specified.empty() ? "-" : line.specified},
                 {std::to_string(line.step.effective_align)},
                 {offset_text(line.step.offset)},
                 {std::string(trimmed(hole + " " + line.reason)),
                  line.hole.is_zero() ? Ink::kFaint : Ink::kPadding},
                 {line.is_misaligned ? "! misaligned" : "", Ink::kAlarm}});
    if (line.is_misaligned) misaligned.push_back(name);
  }
  columns.print(page);
  page.blank_line();
  page.paragraph(type.record->is_union()
                     ? "Every member of a union starts at 0."
                     : "Each offset is the next multiple of the effective alignment: the member's "
                       "own, lowered by a pack or raised by `aligned`.");
  page.paragraph(fmt::format(
      "The record is aligned to {}, which it gets from {}. Its data ends at {}{}.", type.align,
      derivation.aligned_by, offset_text(derivation.data_end),
      derivation.tail.is_zero() ? ", so there is no tail padding"
                                : fmt::format(", and {} of tail padding make the size {}, so that "
                                              "each element of an array is aligned too",
                                              amount_text(derivation.tail), type.size)));
  if (!misaligned.empty()) {
    page.paragraph(fmt::format("Misaligned: {}. On {} that costs {}.", fmt::join(misaligned, ", "),
                               type.target->name, type.target->misaligned_cost),
                   Ink::kAlarm);
  }
  std::vector<std::string> nested;
  for (const std::string& name : derivation.nested) nested.push_back(type_text(name, page));
  if (!nested.empty())
    page.paragraph(
        fmt::format("There are more holes inside {}: ask `why` of each.", fmt::join(nested, ", ")),
        Ink::kFaint);
}

}  // namespace padlens
