// The side of LldbHost that runs a program under `leaks`.
//
// On AArch64 LLDB needs help with hooks. It unwinds the innermost frame by its own reading of the
// function's code, and a hook hides the instruction that makes the frame. But it keeps what it has
// once read. So it is shown each hooked function as it was, before the function first runs.
#include <set>

#include "lldb_host.h"
#include "support/text.h"

namespace padlens {
namespace {

// LLDB calls back long after the command that set this up.
struct Watch {
  WatchSetup setup;
  lldb::SBBreakpoint stop;
  std::set<std::string> stub_files;  // Those that LLDB has as modules.
};

Watch& current_watch() {
  static Watch watch;
  return watch;
}

// Every thread is stopped, so none sees the old code or the pc that LLDB is shown.
void show_original_code(lldb::SBThread& thread, std::vector<HookedModule::Hook> hooks) {
  using Hook = HookedModule::Hook;
  lldb::SBProcess process = thread.GetProcess();
  lldb::SBError error;
  // LLDB may have followed a fork, into a process that lacks these hooks.
  std::erase_if(hooks, [&](const Hook& hook) {
    std::vector<uint8_t> live(hook.jump.size());
    process.ReadMemory(hook.address, live.data(), live.size(), error);
    return live != hook.jump;
  });
  const auto write_each = [&](std::vector<uint8_t> Hook::* bytes) {
    for (const Hook& hook : hooks)
      process.WriteMemory(hook.address, (hook.*bytes).data(), (hook.*bytes).size(), error);
  };
  const lldb::addr_t pc = thread.GetFrameAtIndex(0).GetPC();
  write_each(&Hook::original);
  // Each new pc makes LLDB unwind the frame again.
  for (const Hook& hook : hooks) thread.GetFrameAtIndex(0).SetPC(hook.address);
  thread.GetFrameAtIndex(0).SetPC(pc);
  write_each(&Hook::jump);
}

void keep_stub_modules(lldb::SBTarget target, std::span<const HookedModule> wanted) {
  std::erase_if(current_watch().stub_files, [&](const std::string& path) {
    if (std::ranges::contains(wanted, path, &HookedModule::stub_file)) return false;
    const lldb::SBModule module = target.FindModule(lldb::SBFileSpec(path.c_str(), false));
    target.ClearModuleLoadAddress(module);
    target.RemoveModule(module);
    return true;
  });
}

void learn_hooks(lldb::SBThread& thread) {
  Watch& watch = current_watch();
  lldb::SBTarget target = thread.GetProcess().GetTarget();
  const std::vector<HookedModule> modules = watch.setup.hooked_modules();
  keep_stub_modules(target, modules);
  for (const HookedModule& module : modules) {
    if (!watch.stub_files.insert(module.stub_file).second) continue;
    lldb::SBSection stubs =
        target.AddModule(module.stub_file.c_str(), nullptr, nullptr).FindSection(".text");
    target.SetSectionLoadAddress(stubs, stubs.GetFileAddress());
    show_original_code(thread, module.hooks);
  }
}

void show_findings(lldb::SBThread& thread) {
  const auto [text, file, line] = current_watch().setup.on_stop();
  for (uint32_t depth = 0; thread.GetFrameAtIndex(depth).IsValid(); ++depth) {
    const lldb::SBLineEntry place = thread.GetFrameAtIndex(depth).GetLineEntry();
    if (place.GetLine() != line || text_of(place.GetFileSpec().GetFilename()) != file) continue;
    thread.SetSelectedFrame(depth);
    break;
  }
  lldb::SBFile output = thread.GetProcess().GetTarget().GetDebugger().GetOutputFile();
  size_t written = 0;
  output.Write(reinterpret_cast<const uint8_t*>(text.data()), text.size(), &written);
  output.Flush();
}

// Returns whether the process stays stopped.
bool on_watch_stop(void* /*baton*/, lldb::SBProcess& /*process*/, lldb::SBThread& thread,
                   lldb::SBBreakpointLocation& location) {
  const bool is_leak =
      text_of(location.GetAddress().GetSymbol().GetName()) != current_watch().setup.hooked_function;
  try {
    is_leak ? show_findings(thread) : learn_hooks(thread);
  } catch (...) {  // An exception would abort LLDB. The stop itself still tells.
    return true;
  }
  return is_leak;
}

}  // namespace

bool is_stub_file(const std::string& path) { return current_watch().stub_files.contains(path); }

std::optional<std::string> LldbHost::launch_variable(const std::string& name) {
  const char* value = target_.GetEnvironment().Get(name.c_str());
  return value != nullptr ? std::optional(value) : std::nullopt;
}

void LldbHost::set_launch_variable(const std::string& name,
                                   const std::optional<std::string>& value) {
  run_command(debugger_, "settings remove target.env-vars " + name);
  // A value that LLDB's own environment gives needs no setting.
  if (!value || launch_variable(name) == value) return;
  run_command(debugger_, "settings append target.env-vars " + lldb_quoted(name + "=" + *value));
}

// One breakpoint serves both functions, so the user's own have the same numbers on any processor.
void LldbHost::watch(const WatchSetup& setup) {
  Watch& watch = current_watch();
  if (watch.stop.IsValid()) watch.stop.GetTarget().BreakpointDelete(watch.stop.GetID());
  if (!process().is_readable()) keep_stub_modules(target_, {});
  watch.setup = setup;
  watch.stop = lldb::SBBreakpoint();
  if (setup.stop_function.empty()) return;
  std::vector<const char*> names = {setup.stop_function.c_str()};
  if (!setup.hooked_function.empty()) names.push_back(setup.hooked_function.c_str());
  watch.stop = target_.BreakpointCreateByNames(names.data(), names.size(),
                                               lldb::eFunctionNameTypeAuto, {}, {});
  watch.stop.SetCallback(on_watch_stop, nullptr);
}

void LldbHost::launch(const std::string& arguments) {
  debugger_.HandleCommand(
      ("process launch" + (arguments.empty() ? "" : " -- " + arguments)).c_str());
}

}  // namespace padlens
