#include "expression_ban.h"

#include "lldb_host.h"
#include "support/error.h"
#include "support/installation.h"

namespace padlens {

ExpressionBan::ExpressionBan(const lldb::SBTarget& target) : debugger_(target.GetDebugger()) {
  static const std::string ban = home_folder() / "no_expressions.h";
  if (!std::filesystem::exists(ban)) fail("{} is missing: install padlens again.", ban);
  const std::string shown = run_command(debugger_, "settings show target.expr-prefix").value_or("");
  if (const size_t open = shown.find('"'); open != std::string::npos)
    users_prefix_ = shown.substr(open + 1, shown.rfind('"') - open - 1);
  run_command(debugger_, "settings set target.expr-prefix " + ban);
}

ExpressionBan::~ExpressionBan() {
  run_command(debugger_, users_prefix_.empty()
                             ? "settings clear target.expr-prefix"
                             : "settings set target.expr-prefix " + users_prefix_);
}

uint64_t failed_expressions(lldb::SBTarget target) {
  lldb::SBStructuredData statistics = target.GetStatistics();
  const lldb::SBStructuredData targets = statistics.GetValueForKey("targets");
  return (targets.IsValid() ? targets.GetItemAtIndex(0) : statistics)
      .GetValueForKey("expressionEvaluation")
      .GetValueForKey("failures")
      .GetIntegerValue();
}

}  // namespace padlens
