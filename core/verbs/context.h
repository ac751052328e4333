// What a verb has to work with during one command.
#pragma once

#include "command/request.h"
#include "command/session.h"
#include "target/module_check.h"
#include "verbs/show/table.h"

namespace padlens {

struct Answer {
  std::string text;
  Status status = Status::kDone;
  // Standard output belongs to a program that we ran.
  bool is_beside_output = false;
};

class Context {
  std::shared_ptr<Program> held_program_;

 public:
  Context(Session& session, Host& host, Console& console, const Request& request);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { program.report_to(nullptr); }

  Session& session;
  Host& host;
  Console& console;
  const Request& request;
  const Options& options;
  Program& program;
  // Holds the types made from the program's: arrays of them, or their form on other ABIs.
  TypeArena arena;
  ModuleCheck module_check;

  AddressSpace& space();
  // Fails, with what to do, unless there is a stopped process or a core.
  void need_process(std::string_view what);
  // For a type or a value that only the debugger vouches for. Fails if it may have come from a
  // library of another build.
  void distrust_debugger_if_mismatched(std::optional<uint64_t> address);
  // Fails with the reason unless the reader can use the main program.
  void need_debug_info();
  Page page();
  ShowOptions show_options() const;
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }
  std::vector<std::string> warnings() const;

 private:
  std::unique_ptr<AddressSpace> space_;
  std::vector<std::string> earlier_warnings_;
  std::vector<std::string> warnings_;
};

}  // namespace padlens
