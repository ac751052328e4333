#include "verbs/context.h"

#include "support/error.h"

namespace padlens {

Context::Context(Session& session, Host& host, Console& console, const Request& request)
    : held_program_(session.program(host)),
      session(session),
      host(host),
      console(console),
      request(request),
      options(request.options),
      program(*held_program_),
      earlier_warnings_(program.warnings()) {
  program.report_to(&console);
  if (!host.process().is_readable()) return;
  module_check = check_modules(program, space());
  warnings_ = module_check.doubts;
}

AddressSpace& Context::space() {
  if (!space_) space_ = std::make_unique<AddressSpace>(host, program);
  return *space_;
}

void Context::need_process(std::string_view what) {
  switch (space().process().state) {
    case ProcessInfo::State::kRunning:
      fail("{} cannot be read while the process is running: interrupt it first.", what);
    case ProcessInfo::State::kExited:
      fail("{} cannot be read: the process has exited. Run it again, or name a type.", what);
    case ProcessInfo::State::kNone:
      fail("{} needs a process, and there is none: {}.", what,
           host.is_debugger() ? "run the program or load a core" : "add --core CORE");
    default:
      break;
  }
  if (program.module_count() > 0 && !program.module(0).mismatch.empty())
    fail("{}", program.module(0).mismatch);
}

void Context::distrust_debugger_if_mismatched(std::optional<uint64_t> address) {
  for (const Module* module : program.mismatched()) {
    if (!is_system_library(module->image.path) || module->file_address(address))
      fail("{}", module->mismatch);
  }
}

void Context::need_debug_info() {
  if (program.module_count() == 0) fail("there is no program: load one first.");
  program.module(0).need_types();
}

Page Context::page() {
  Style style = console.style();
  if (options.width) style.width = terminal_style(*options.width, false).width;
  style.colour &= options.output.empty();
  style.unicode &= !options.ascii;
  return Page(style);
}

ShowOptions Context::show_options() const {
  const auto depth = std::clamp<uint64_t>(options.depth.value_or(1), 1, UINT32_MAX);
  return {options.depth ? std::optional<unsigned>(depth) : std::nullopt, options.all,
          static_cast<uint32_t>(options.cache_line.value_or(0))};
}

std::vector<std::string> Context::warnings() const {
  std::vector<std::string> all = warnings_;
  for (std::string& warning : program.warnings()) {
    if (std::ranges::count(earlier_warnings_, warning) == 0) all.push_back(std::move(warning));
  }
  return all;
}

}  // namespace padlens
