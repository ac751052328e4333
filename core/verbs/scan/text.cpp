#include <fmt/format.h>

#include <map>

#include "output/columns.h"
#include "output/words.h"
#include "verbs/scan/report.h"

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
    page.paragraph(
        fmt::format("{}: {}", type_text(namesakes.front()->name, page), fmt::join(places, ", ")),
        Ink::kPlain, 2);
  }
}

void print_large_variants(std::vector<const ScannedType*> types, size_t most, Page& page) {
  std::erase_if(types, [](const ScannedType* type) { return !type->large_variant; });
  if (types.empty()) return;
  std::ranges::stable_sort(types, std::greater(), [](const ScannedType* type) { return type->large_variant->bytes - type->large_variant->next_bytes; });
  page.blank_line();
  page.paragraph(fmt::format("{} that one variant makes large. A Box around its data would shrink the enum:", counted(types.size(), "enum")));
  for (const ScannedType* type : std::span(types).first(std::min(most, types.size()))) {
    const auto& [name, bytes, next_bytes] = *type->large_variant;
    page.paragraph(fmt::format("{}, {}: {} holds {}, and no other variant more than {}.", type_text(type->name, page), counted(type->size, "byte"), name, bytes, next_bytes), Ink::kPlain, 2);
  }
  if (types.size() > most) page.paragraph(fmt::format("and {} more (--all).", types.size() - most), Ink::kFaint, 2);
}

void print_ranking(const ScanReport& report, Page& page) {
  const std::vector<ScannedType>& types = report.types;
  const size_t top = report.most_listed;
  std::vector<const ScannedType*> wanted;
  for (const ScannedType& type : types) {
    if (report.lists_system_types || !type.is_system) wanted.push_back(&type);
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
                 {type_text(type->name, page)},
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
  print_large_variants(wanted, top == SIZE_MAX ? top : 5, page);
  print_namesakes(wanted, top == SIZE_MAX ? top : 5, page);
}

}  // namespace

std::string budget_text(const BrokenBudget& budget) {
  const ScannedType& type = *budget.type;
  const std::string subject = fmt::format("{} ({})", type.name, short_place(type.place));
  if (budget.kind == BrokenBudget::Kind::kHasPadding)
    return fmt::format("{} has {} of padding.", subject, amount_text(type.padding));
  if (budget.kind == BrokenBudget::Kind::kMayHavePadding)
    return fmt::format("{} has {} that are unknown and may be padding.", subject,
                       amount_text(type.unknown));
  return fmt::format("{} has {} bytes, over its {}.", subject, type.size, budget.most_bytes);
}

void print(const ScanReport& report, Page& page) {
  if (!report.has_budgets) print_ranking(report, page);
  if (report.has_budgets && report.broken_budgets.empty())
    page.paragraph("Every budget holds.", Ink::kGood);
  for (const BrokenBudget& budget : report.broken_budgets)
    page.paragraph("Over budget: " + budget_text(budget), Ink::kAlarm);
}

}  // namespace padlens
