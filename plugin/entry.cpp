// Adds `layout` to LLDB.
//
// A native command gets its line split and unquoted, and cannot complete. So `layout` is a raw
// front command: an override callback keeps its line, and it then runs the hidden native command.
// Where LLDB can, the front is a script command, for the sake of tab completion. Its few lines of
// Python are defined on first use, as starting the interpreter takes longer than loading us.
// At a terminal, LLDB 21 and later get the front in padlens_front.py, which completes more.
#include <absl/strings/str_join.h>
#include <dlfcn.h>

#include "command/completion.h"
#include "command/relay.h"
#include "command/session.h"
#include "command/verbs.h"
#include "lldb_host.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/text.h"

namespace padlens {
namespace {

constexpr const char* kSummary =
    "Show an object or a type bit by bit: members, values, padding and what is in it.";

class LldbConsole final : public Console {
 public:
  LldbConsole(const lldb::SBDebugger& debugger, lldb::SBCommandReturnObject& result)
      : debugger_(debugger), result_(result) {}

  Style style() override {
    return terminal_style(debugger_.GetTerminalWidth(), debugger_.GetUseColor());
  }
  void print(std::string_view text) override {
    // It adds the last line's end itself.
    if (!text.empty())
      result_.AppendMessage(std::string(text.substr(0, text.find_last_not_of('\n') + 1)).c_str());
  }
  void remark(std::string_view text) override { print(text); }
  void warn(std::string_view text) override { result_.AppendWarning(printable(text).c_str()); }
  bool is_interrupted() override { return debugger_.GetCommandInterpreter().WasInterrupted(); }

 private:
  lldb::SBDebugger debugger_;
  lldb::SBCommandReturnObject& result_;
};

class LayoutCommand final : public lldb::SBCommandPluginInterface {
 public:
  explicit LayoutCommand(lldb::user_id_t debugger) : debugger_(debugger) {}

  bool DoExecute(lldb::SBDebugger debugger, char** words,
                 lldb::SBCommandReturnObject& result) override {
    try {
      LldbHost host(debugger);
      LldbConsole console(debugger, result);
      const std::string request = words != nullptr ? text_of(words[0]) : "";
      if (request == "--hex-line" || request == "--complete") {
        line_ = bytes_from_hex(text_of(words[1])).value_or("");
      } else if (!request.empty()) {
        line_ = request;  // The shell's relay skips the front, which would start Python.
      }
      const std::string line = std::exchange(line_, "");
      if (request == "--complete") {
        console.print(completions(line, host));
      } else {
        session_.run_line(line, host, console);
      }
      result.SetStatus(lldb::eReturnStatusSuccessFinishResult);
    } catch (...) {
      result.SetError(describe_current_exception().c_str());
    }
    return result.Succeeded();
  }

  void add_front(lldb::SBDebugger& debugger) {
    if (add_completing_front(debugger)) return;
    needs_script_ =
        run_command(
            debugger,
            fmt::format(
                "command script add -C variable-path -s current -h '{}' -f padlens_layout layout",
                kSummary))
            .has_value();
    if (!needs_script_) {
      run_command(debugger,
                  fmt::format("command regex layout -h '{}\nFor verbs, options and examples, run: "
                              "layout --help' -s 'layout [VERB] [OPTIONS] EXPR | TYPE' 's/.*/{}/'",
                              kSummary, kLldbCommand));
    }
    lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
    interpreter.SetCommandOverrideCallback("layout", before_layout, this);
    interpreter.SetCommandOverrideCallback("help", before_help, this);
  }

 private:
  static bool add_completing_front(lldb::SBDebugger& debugger) {
    const bool gives_typed_line =
        dlsym(RTLD_DEFAULT, "_ZN4lldb21SBCommandReturnObject10GetCommandEv") != nullptr;
    return gives_typed_line && isatty(STDIN_FILENO) != 0 &&
           run_command(debugger, "command script import " +
                                     lldb_quoted((home_folder() / "padlens_front.py").string())) &&
           run_command(debugger, "command script add -p -s current -c padlens_front.Layout layout");
  }

  // One on each line.
  std::string completions(const std::string& line, Host& host) {
    const std::string word = line.substr(line.rfind(' ') + 1);
    std::vector<std::string> choices = complete_command(line, word);
    choices.append_range(complete_type_name(*session_.program(host), word));
    return printable_lines(absl::StrJoin(choices, "\n"));
  }

  static bool before_layout(void* baton, const char** words) {
    auto& self = *static_cast<LayoutCommand*>(baton);
    const std::string whole = text_of(words[0]);
    const std::string_view line = trimmed(whole);
    self.line_ = line.substr(std::min(line.size(), line.find_first_of(" \t")));
    self.define_script();
    return false;
  }

  static bool before_help(void* baton, const char** words) {
    for (; *words != nullptr; ++words) {
      if (std::string_view(*words).starts_with("la"))
        static_cast<LayoutCommand*>(baton)->define_script();
    }
    return false;
  }

  void define_script() {
    if (!std::exchange(needs_script_, false)) return;
    const std::string help = general_help(Interface::kDebugger);
    run_command(
        lldb::SBDebugger::FindDebuggerWithID(static_cast<int>(debugger_)),
        fmt::format(
            "script padlens_layout = lambda debugger, line, context, result, _: "
            "debugger.GetCommandInterpreter().HandleCommand('{}', context, result) and None; "
            "padlens_layout.__doc__ = bytes.fromhex('{}').decode()",
            kLldbCommand, hex({reinterpret_cast<const uint8_t*>(help.data()), help.size()})));
  }

  lldb::user_id_t debugger_;
  Session session_{Session::Commands::kMany};
  std::string line_;
  bool needs_script_ = false;
};

}  // namespace
}  // namespace padlens

namespace lldb {

// NOLINTNEXTLINE(misc-use-internal-linkage): LLDB looks it up by name.
__attribute__((visibility("default"))) bool PluginInitialize(SBDebugger debugger) {
  SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  // Both ~/.lldbinit and `padlens lldb` may load us.
  if (padlens::run_command(debugger, std::string("help ") + padlens::kLldbCommand)) return true;
  auto* command = new padlens::LayoutCommand(debugger.GetID());
  interpreter.AddCommand(padlens::kLldbCommand, command, "Does the work of `layout`.");
  command->add_front(debugger);
  return true;
}

}  // namespace lldb
