#include "verbs/context.h"

#include "support/error.h"
#include "target/snapshot.h"

namespace padlens {

Context::Context(SessionState& session, std::shared_ptr<Program> program, Host& host,
                 Console& console, const Request& request)
    : held_program_(std::move(program)),
      session(session),
      host(host),
      console(console),
      request(request),
      options(request.options),
      program(*held_program_),
      reporting_(*held_program_, console),
      earlier_warnings_(held_program_->warnings()) {
  if (!host.process().is_readable()) return;
  module_check = check_modules(*held_program_, space());
  warnings_ = module_check.doubts;
}

AddressSpace& Context::space() {
  if (!space_) space_ = std::make_unique<AddressSpace>(host, program, console);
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
           host.is_debugger() ? "run the program or load a core" : "add --core CORE or --pid PID");
    default:
      break;
  }
  if (program.module_count() > 0 && !program.module(0).mismatch.empty())
    fail("{}", program.module(0).mismatch);
  if (host.snapshot() != nullptr && !program.module(0).bias)
    fail(
        "{} cannot be read: nothing shows where {} was loaded. The core dump is damaged, or is of "
        "another program.",
        what, program.image(0).path);
}

void Context::release_process() {
  Snapshot* snapshot = host.snapshot();
  if (snapshot == nullptr) return;
  for (std::string& warning : snapshot->source()->warnings()) warn(std::move(warning));
  snapshot->source()->resume();
}

void Context::distrust_debugger_if_mismatched(std::optional<uint64_t> address) {
  for (const Module* module : program.mismatched()) {
    if (!module->is_system() || module->file_address(address)) fail("{}", module->mismatch);
  }
}

std::string Context::note_on_missing_libraries() const {
  if (module_check.missing.empty()) return "";
  return fmt::format(" Note that {} is missing, unreadable or rebuilt.",
                     first_few(module_check.missing, 3));
}

void Context::need_debug_info() {
  if (program.module_count() == 0) fail("there is no program: load one first.");
  program.module(0).need_types();
}

bool Context::has_only_native_types() const {
  return host.native_types() != nullptr && program.module_count() > 0 &&
         (!program.module(0).info || options[option::kTypesFrom] == "lldb");
}

const CommonPrefixes& Context::common_prefixes() {
  if (!has_only_native_types()) return program.common_prefixes();
  if (!native_prefixes_) {
    native_prefixes_.emplace();
    for (const Type* type : host.native_types()->unions()) native_prefixes_->add_union(*type);
  }
  return *native_prefixes_;
}

void Context::send_early(std::string& text) {
  constexpr size_t kLong = 1 << 20;
  if (text.size() < kLong || !options[option::kOutput].empty()) return;
  console.end_progress();
  console.print(text);
  text.clear();
}

Page Context::page() {
  Style style = console.style();
  if (const auto width = options[option::kWidth]) style.width = terminal_style(*width, false).width;
  style.colour &= options[option::kOutput].empty();
  style.unicode &= !options[option::kAscii];
  return Page(style);
}

void Context::warn(std::string warning) {
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
}

std::vector<std::string> Context::warnings() const {
  std::vector<std::string> all = warnings_;
  if (space_) all.append_range(space_->heap_doubts());
  for (std::string& warning : program.warnings()) {
    if (std::ranges::count(earlier_warnings_, warning) == 0) all.push_back(std::move(warning));
  }
  return all;
}

}  // namespace padlens
