#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "output/columns.h"
#include "output/words.h"
#include "support/files.h"
#include "verbs/scan/report.h"

namespace padlens {
namespace {

void print_namesakes(const std::vector<const ScannedType*>& types, size_t most, Page& page) {
  std::map<std::string, std::vector<const ScannedType*>> groups;
  bool has_cxx = false;
  for (const ScannedType* type : types) {
    if (type->has_namesake) groups[type->canonical].push_back(type);
    has_cxx |= type->has_namesake && type->type->as_record()->is_cxx();
  }
  if (groups.empty()) return;
  page.blank_line();
  page.paragraph(fmt::format("{} with different layouts{}:", counted(groups.size(), "name"),
                             has_cxx ? ". In C++ that breaks the one-definition rule" : ""),
                 has_cxx ? Ink::kAlarm : Ink::kPlain);
  for (size_t shown = 0; const auto& [name, namesakes] : groups) {
    if (shown++ == most) {
      page.paragraph(fmt::format("and {} more (--all).", groups.size() - most), Ink::kFaint, 2);
      break;
    }
    std::vector<std::string> places;
    for (const ScannedType* type : namesakes) places.push_back(namesake_text(*type));
    page.paragraph(
        fmt::format("{}: {}", type_text(namesakes.front()->name, page), fmt::join(places, "; ")),
        Ink::kPlain, 2);
  }
}

std::string with_place(std::string_view name, const SourceLine& place) {
  return place.file.empty() ? std::string(name) : fmt::format("{} ({})", name, short_place(place));
}

void print_sharing(const ScanReport& report, Page& page) {
  size_t count = 0;
  const auto tell = [&](const std::string& heading, const FalseSharing& sharing) {
    if (count++ >= report.most_listed) return;
    page.paragraph(heading, Ink::kStrong);
    page.paragraph(sharing_text(sharing), Ink::kPlain, 2);
  };
  for (const SharingGlobal& global : report.sharing_globals)
    tell(with_place("The global " + global.name, global.place), global.sharing);
  for (const ScannedType& type : report.scan.types) {
    if (report.lists_system_types || !type.is_system)
      tell(with_place(type_text(type.name, page), type.place), *type.sharing);
  }
  if (count > report.most_listed)
    page.paragraph(fmt::format("{} more left out (--top N, --all).", count - report.most_listed),
                   Ink::kFaint);
  if (count > 0) page.blank_line();
  page.paragraph(count == 0 ? "No atomics, locks or volatile members can share a cache line."
                            : "Each costs time only if different threads use the two at once.",
                 count == 0 ? Ink::kGood : Ink::kFaint);
}

void print_large_variants(std::vector<const ScannedType*> types, size_t most, Page& page) {
  std::erase_if(types, [](const ScannedType* type) { return !type->large_variant; });
  if (types.empty()) return;
  std::ranges::stable_sort(types, std::greater(), [](const ScannedType* type) {
    return type->large_variant->bytes - type->large_variant->next_bytes;
  });
  page.blank_line();
  page.paragraph(
      fmt::format("{} that one variant makes large. A Box around its data would shrink the enum:",
                  counted(types.size(), "enum")));
  for (const ScannedType* type : std::span(types).first(std::min(most, types.size()))) {
    const auto& [name, bytes, next_bytes] = *type->large_variant;
    page.paragraph(fmt::format("{}, {}: {} holds {}, and no other variant more than {}.",
                               type_text(type->name, page), counted(type->size, "byte"), name,
                               bytes, next_bytes),
                   Ink::kPlain, 2);
  }
  if (types.size() > most)
    page.paragraph(fmt::format("and {} more (--all).", types.size() - most), Ink::kFaint, 2);
}

void print_ranking(const ScanReport& report, Page& page) {
  const std::vector<ScannedType>& types = report.scan.types;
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

std::string namesake_text(const ScannedType& type) {
  const auto last_name = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  std::string text = counted(type.size, "byte");
  if (!type.place.file.empty()) text += " at " + short_place(type.place);
  if (const std::string unit = type.unit(); !unit.empty())
    text += ", compiled from " + last_name(unit);
  return type.module != nullptr ? text + " in " + path_from_here(*type.module) : text;
}

std::string budget_text(const BrokenBudget& budget) {
  if (const SharingGlobal* global = budget.global)
    return fmt::format("{}: {}", with_place(global->name, global->place),
                       sharing_text(global->sharing));
  const ScannedType& type = *budget.type;
  const std::string subject = with_place(type.name, type.place);
  if (budget.kind == BrokenBudget::Kind::kSharesLine)
    return fmt::format("{}: {}", subject, sharing_text(*type.sharing));
  if (budget.kind == BrokenBudget::Kind::kHasPadding)
    return fmt::format("{} has {} of padding.", subject, amount_text(type.padding));
  if (budget.kind == BrokenBudget::Kind::kMayHavePadding)
    return fmt::format("{} has {} that are unknown and may be padding.", subject,
                       amount_text(type.unknown));
  return fmt::format("{} has {} bytes, over its {}.", subject, type.size, budget.most_bytes);
}

void print(const ScanReport& report, Page& page) {
  if (!report.has_budgets)
    report.tells_sharing ? print_sharing(report, page) : print_ranking(report, page);
  if (report.has_budgets && report.broken_budgets.empty())
    page.paragraph("Every budget holds.", Ink::kGood);
  for (const BrokenBudget& budget : report.broken_budgets)
    page.paragraph("Over budget: " + budget_text(budget), Ink::kAlarm);
}

}  // namespace padlens
