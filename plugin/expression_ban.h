// A formatter may evaluate an expression, and so run the program's code or write its memory. LLDB
// has no switch against that. But it compiles every expression behind the text of the file in
// `target.expr-prefix`, and here that text is an #error.
#pragma once

#include <lldb/API/LLDB.h>

#include <string>

namespace padlens {

// No expression compiles while this lasts.
class ExpressionBan {
 public:
  explicit ExpressionBan(const lldb::SBTarget& target);
  ExpressionBan(const ExpressionBan&) = delete;
  ExpressionBan& operator=(const ExpressionBan&) = delete;
  ~ExpressionBan();

 private:
  lldb::SBDebugger debugger_;
  std::string users_prefix_;
};

// How many expressions have failed in this target. A formatter that met the ban has added to them,
// and what it returns is then not to be trusted.
uint64_t failed_expressions(lldb::SBTarget target);

}  // namespace padlens
