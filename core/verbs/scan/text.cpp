#include "verbs/scan/text.h"

#include <fmt/format.h>

#include <map>

#include "model/holders.h"
#include "output/columns.h"

namespace padlens {
namespace {

void print_namesakes(const std::vector<const ScannedType*>& types, size_t most, Page& page) {
  std::map<std::string, std::vector<const ScannedType*>> groups;
  for (const ScannedType* type : types) {
    if (type->has_namesake) groups[type->canonical].push_back(type);
  }
  if (groups.empty()) return;
  page.blank_line();
  page.paragraph(
      fmt::format("{} with different layouts. In C++ that breaks the one-definition rule:",
                  counted(groups.size(), "name")),
      Ink::kAlarm);
  for (size_t shown = 0; const auto& [name, namesakes] : groups) {
    if (shown++ == most) {
      page.paragraph(fmt::format("and {} more (--all).", groups.size() - most), Ink::kFaint, 2);
      break;
    }
    std::vector<std::string> places;
    for (const ScannedType* type : namesakes)
      places.push_back(
          fmt::format("{} at {}", counted(type->size, "byte"), short_place(type->place)));
    page.paragraph(fmt::format("{}: {}", name, fmt::join(places, ", ")), Ink::kPlain, 2);
  }
}

}  // namespace

void print_scan(const std::vector<ScannedType>& types, size_t top, bool with_system, Page& page) {
  std::vector<const ScannedType*> wanted;
  for (const ScannedType& type : types) {
    if (with_system || !type.is_system()) wanted.push_back(&type);
  }
  Columns columns({{"saves", true},
                   {"size", true},
                   {"best", true},
                   {"padding", true},
                   {"type", false, 20},
                   {"declared at", false, 20}});
  const size_t shown = std::min(top, wanted.size());
  for (const ScannedType* type : std::span(wanted).first(shown)) {
    columns.add({{type->saving() != 0 ? std::to_string(type->saving()) : "-",
                  type->saving() != 0 ? Ink::kGood : Ink::kFaint},
                 {std::to_string(type->size)},
                 {type->best_size ? std::to_string(*type->best_size) : "?"},
                 {offset_text(type->padding), Ink::kPadding},
                 {short_type_name(type->name)},
                 {short_place(type->place), Ink::kFaint}});
  }
  if (shown > 0) columns.print(page);
  if (shown > 0) page.blank_line();
  const auto padded = std::ranges::count_if(
      wanted, [](const ScannedType* type) { return !type->padding.is_zero(); });
  const auto smaller =
      std::ranges::count_if(wanted, [](const ScannedType* type) { return type->saving() != 0; });
  page.paragraph(fmt::format("{}: {} with padding, {} that another order makes smaller.",
                             counted(wanted.size(), "record"), padded, smaller));
  std::vector<std::string> left_out;
  if (shown < wanted.size())
    left_out.push_back(fmt::format("{} further down (--top N, --all)", wanted.size() - shown));
  if (wanted.size() < types.size())
    left_out.push_back(
        fmt::format("{} from system headers (--system)", types.size() - wanted.size()));
  if (!left_out.empty())
    page.paragraph(fmt::format("Left out: {}.", fmt::join(left_out, ", and ")), Ink::kFaint);
  print_namesakes(wanted, top == SIZE_MAX ? top : 5, page);
}

}  // namespace padlens
