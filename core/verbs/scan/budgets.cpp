#include "verbs/scan/budgets.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "support/error.h"
#include "verbs/scan/records.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

// A budget that matches nothing is an error: a renamed type must not pass for a kept promise.
std::vector<const ScannedType*> types_under_budget(const std::string& pattern, Program& program,
                                                   const std::vector<ScannedType>& types,
                                                   bool names_global = false) {
  const std::vector<NameQuery> queries = name_queries({pattern}, program);
  std::vector<const ScannedType*> matches;
  for (const ScannedType& type : types) {
    if (matches_name(type, queries)) matches.push_back(&type);
  }
  if (matches.empty() && !names_global) fail("the budget for '{}' matches no type.", pattern);
  return matches;
}

}  // namespace

Budgets read_budgets(const Options& options) {
  Budgets budgets{options[kNoPadding], options[kBudget], options[kNoFalseSharing]};
  const std::string& path = options[kBudgetFile];
  if (path.empty()) return budgets;
  const std::string text = absl::StrReplaceAll(read_file(path), {{"\xef\xbb\xbf", ""}});
  bool has_any = false;
  for (size_t number = 0;
       const std::string& whole : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    ++number;
    std::string_view line = trimmed(std::string_view(whole).substr(
        0, whole.starts_with('#') ? 0 : std::min(whole.find(" #"), whole.find("\t#"))));
    if (line.empty()) continue;
    line.remove_prefix(line.starts_with("--") ? 2 : 0);
    const std::string_view word = line.substr(0, line.find_first_of(" \t="));
    const std::string value = absl::StrReplaceAll(
        std::string(trimmed(line.substr(std::min(word.size() + 1, line.size())))),
        {{"'", ""}, {"\"", ""}});
    std::vector<std::string>* list = word == "no-padding"         ? &budgets.no_padding
                                     : word == "budget"           ? &budgets.sizes
                                     : word == "no-false-sharing" ? &budgets.no_false_sharing
                                                                  : nullptr;
    if (list == nullptr || value.empty())
      fail(
          "{}:{}: a line is `no-padding GLOB`, `budget GLOB=BYTES` or `no-false-sharing GLOB`, not "
          "'{}'.",
          path, number, line);
    list->push_back(value);
    has_any = true;
  }
  if (!has_any) fail("{} has no budgets, so nothing would be checked.", path);
  return budgets;
}

std::vector<BrokenBudget> broken_budgets(const Budgets& budgets, Program& program,
                                         const ScanReport& report) {
  const std::vector<ScannedType>& types = report.scan.types;
  std::vector<BrokenBudget> broken;
  for (const std::string& pattern : budgets.no_false_sharing) {
    const NameQuery query(pattern);
    const auto fits = [&](const std::string& name) { return query.fits(name); };
    const bool names_global = program.search(
        std::nullopt,
        [&](Module& module) {
          return std::ranges::any_of(module.variables().global_names(), fits);
        },
        Modules::kOwn);
    for (const ScannedType* type : types_under_budget(pattern, program, types, names_global)) {
      if (type->sharing && (!type->is_system || !query.is_glob()))
        broken.push_back({.kind = BrokenBudget::Kind::kSharesLine, .type = type});
    }
    // What lies inside a global is its type's finding.
    const auto add_types_of_globals = [&](Module& module) {
      for (const Variable& global : module.variables().find_globals(query, std::nullopt)) {
        for (const ScannedType& type : types) {
          if (type.sharing && type.type->bare().name == global.type->bare().name &&
              type.type->signature == global.type->signature && !type.shares_only_as_element)
            broken.push_back({.kind = BrokenBudget::Kind::kSharesLine, .type = &type});
        }
      }
      return false;
    };
    if (!query.is_glob()) program.search(std::nullopt, add_types_of_globals, Modules::kOwn);
    for (const SharingGlobal& global : report.sharing_globals) {
      const auto has_neighbour = [&](const SharedLine& line) {
        return fits(line.first.path.substr(0, line.first.path.find_first_of(".[")));
      };
      if (fits(global.name) || std::ranges::any_of(global.sharing.lines, has_neighbour))
        broken.push_back({.kind = BrokenBudget::Kind::kSharesLine, .global = &global});
    }
  }
  for (const std::string& pattern : budgets.no_padding) {
    for (const ScannedType* type : types_under_budget(pattern, program, types)) {
      if (!type->padding.is_zero()) {
        broken.push_back({.kind = BrokenBudget::Kind::kHasPadding, .type = type});
      } else if (!type->unknown.is_zero()) {
        broken.push_back({.kind = BrokenBudget::Kind::kMayHavePadding, .type = type});
      }
    }
  }
  for (const std::string& budget : budgets.sizes) {
    const size_t equals = budget.rfind('=');
    const std::optional<uint64_t> most = equals != std::string::npos
                                             ? parse_number(trimmed(budget.substr(equals + 1)))
                                             : std::nullopt;
    if (!most) fail("--budget takes GLOB=BYTES, such as 'Packet*=64', not '{}'.", budget);
    for (const ScannedType* type : types_under_budget(budget.substr(0, equals), program, types)) {
      if (type->size > *most)
        broken.push_back(
            {.kind = BrokenBudget::Kind::kTooLarge, .type = type, .most_bytes = *most});
    }
  }
  return broken;
}

}  // namespace padlens
