#include "verbs/scan/budgets.h"

#include "support/error.h"
#include "verbs/scan/records.h"
#include "verbs/scan/scan.h"

namespace padlens {
namespace {

// A budget that matches nothing is an error: a renamed type must not pass for a kept promise.
std::vector<const ScannedType*> types_under_budget(const std::string& pattern, Program& program,
                                                   const std::vector<ScannedType>& types) {
  const std::vector<NameQuery> queries = name_queries({pattern}, program);
  std::vector<const ScannedType*> matches;
  for (const ScannedType& type : types) {
    if (matches_name(type, queries)) matches.push_back(&type);
  }
  if (matches.empty()) fail("the budget for '{}' matches no type.", pattern);
  return matches;
}

}  // namespace

std::vector<BrokenBudget> broken_budgets(Context& context, const std::vector<ScannedType>& types) {
  std::vector<BrokenBudget> broken;
  for (const std::string& pattern : context.options[kNoPadding]) {
    for (const ScannedType* type : types_under_budget(pattern, context.program, types)) {
      if (!type->padding.is_zero()) {
        broken.push_back({.kind = BrokenBudget::Kind::kHasPadding, .type = type});
      } else if (!type->unknown.is_zero()) {
        broken.push_back({.kind = BrokenBudget::Kind::kMayHavePadding, .type = type});
      }
    }
  }
  for (const std::string& budget : context.options[kBudget]) {
    const size_t equals = budget.rfind('=');
    const std::optional<uint64_t> most = equals != std::string::npos
                                             ? parse_number(trimmed(budget.substr(equals + 1)))
                                             : std::nullopt;
    if (!most) fail("--budget takes GLOB=BYTES, such as 'Packet*=64', not '{}'.", budget);
    for (const ScannedType* type :
         types_under_budget(budget.substr(0, equals), context.program, types)) {
      if (type->size > *most)
        broken.push_back(
            {.kind = BrokenBudget::Kind::kTooLarge, .type = type, .most_bytes = *most});
    }
  }
  return broken;
}

}  // namespace padlens
