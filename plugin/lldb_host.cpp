// The process side of LldbHost: modules, frames and memory.
#include "lldb_host.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "expression_ban.h"
#include "support/error.h"
#include "support/text.h"
#include "target/arch/architecture.h"

namespace padlens {
namespace {

std::string path_of(const lldb::SBFileSpec& file) {
  return file.IsValid()
             ? (std::filesystem::path(text_of(file.GetDirectory())) / text_of(file.GetFilename()))
                   .string()
             : "";
}

// LLDB 14 lacks SBProcess::GetCoreFile, so it is looked up, and not linked.
std::string core_path_of(lldb::SBProcess& process) {
  using Method = lldb::SBFileSpec (*)(lldb::SBProcess*);
  static const auto method =
      reinterpret_cast<Method>(dlsym(RTLD_DEFAULT, "_ZN4lldb9SBProcess11GetCoreFileEv"));
  return method != nullptr ? path_of(method(&process)) : "";
}

uint64_t call_site_of(lldb::SBFrame& frame) {
  // A return address may belong to the next scope or function. Frames inlined at the top share its
  // pc.
  const bool is_innermost = frame.GetPC() == frame.GetThread().GetFrameAtIndex(0).GetPC();
  return frame.GetPC() - (is_innermost ? 0 : 1);
}

Frame describe_frame(lldb::SBFrame& frame, std::string_view triple) {
  Frame described{.pc = call_site_of(frame)};
  for (const auto& [name, number] : dwarf_registers(triple)) {
    lldb::SBError error;
    const uint64_t value = frame.FindRegister(name.c_str()).GetValueAsUnsigned(error);
    if (error.Success()) described.registers[number] = value;
  }
  return described;
}

}  // namespace

std::string lldb_quoted(std::string_view word) {
  return "\"" +
         absl::StrReplaceAll(std::string(word), {{"\\", "\\\\"}, {"\"", "\\\""}, {"`", "\\`"}}) +
         "\"";
}

std::optional<std::string> run_command(lldb::SBDebugger debugger, const std::string& command) {
  lldb::SBCommandReturnObject result;
  debugger.GetCommandInterpreter().HandleCommand(command.c_str(), result, false);
  return result.Succeeded() ? std::optional(text_of(result.GetOutput())) : std::nullopt;
}

LldbHost::LldbHost(const lldb::SBDebugger& debugger)
    : debugger_(debugger), target_(debugger_.GetSelectedTarget()), process_(target_.GetProcess()) {}

std::vector<ModuleImage> LldbHost::modules() {
  std::vector<ModuleImage> images;
  for (uint32_t i = 0; i < target_.GetNumModules(); ++i) {
    lldb::SBModule module = target_.GetModuleAtIndex(i);
    ModuleImage image{path_of(module.GetFileSpec())};
    if (is_stub_file(image.path)) continue;
    for (const char digit : text_of(module.GetUUIDString())) {
      if (digit != '-') image.build_id += static_cast<char>(std::tolower(digit));
    }
    const lldb::addr_t text = module.FindSection(".text").GetLoadAddress(target_);
    if (text != LLDB_INVALID_ADDRESS) image.text_address = text;
    images.push_back(std::move(image));
  }
  return images;
}

// An LLDB before 18 has neither setting, and asks no server.
bool LldbHost::allows_debuginfod() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr) return false;
  const auto shows = [&](const std::string& setting, std::string_view text) {
    return run_command(debugger_, "settings show " + setting).value_or("").find(text) !=
           std::string::npos;
  };
  const std::vector<std::string> urls = absl::StrSplit(servers, ' ', absl::SkipEmpty());
  return shows("symbols.enable-external-lookup", "true") &&
         std::ranges::all_of(urls, [&](const std::string& url) {
           return shows("plugin.symbol-locator.debuginfod.server-urls", url);
         });
}

ProcessInfo LldbHost::process() {
  using State = ProcessInfo::State;
  if (!process_.IsValid()) return {};
  const std::string plugin = text_of(process_.GetPluginName());
  if (plugin.find("core") != std::string::npos || plugin == "minidump")
    return {State::kCore, 0, core_path_of(process_)};
  switch (process_.GetState()) {
    case lldb::eStateStopped:
    case lldb::eStateCrashed:
    case lldb::eStateSuspended:
      return {State::kStopped, process_.GetProcessID()};
    case lldb::eStateExited:
    case lldb::eStateDetached:
      return {State::kExited};
    case lldb::eStateRunning:
    case lldb::eStateStepping:
      return {State::kRunning};
    default:
      return {};
  }
}

// In a breakpoint command or a stop hook the selected thread is another one. Only a nested command
// sees the right one.
lldb::SBFrame LldbHost::frame() {
  if (frame_) return *frame_;
  if (!process().is_readable()) return frame_.emplace();
  lldb::SBThread thread = process_.GetSelectedThread();
  if (process_.GetNumThreads() > 1) {
    const ExpressionBan ban(target_);  // It shows the summaries of the arguments.
    const std::string info = run_command(debugger_, "thread info").value_or("");
    if (const size_t mark = info.find('#'); mark != std::string::npos) {
      const lldb::SBThread meant =
          process_.GetThreadByIndexID(std::strtoul(&info[mark + 1], nullptr, 10));
      if (meant.IsValid()) thread = meant;
    }
  }
  return frame_.emplace(thread.GetSelectedFrame());
}

bool LldbHost::select_thread(uint64_t id) {
  lldb::SBThread thread = process_.GetThreadByID(id);
  if (thread.IsValid()) frame_ = thread.GetFrameAtIndex(0);
  return thread.IsValid();
}

bool LldbHost::select_frame(uint64_t depth) {
  const lldb::SBFrame wanted =
      frame().GetThread().GetFrameAtIndex(std::min<uint64_t>(depth, UINT32_MAX - 1));
  if (wanted.IsValid()) frame_ = wanted;
  return wanted.IsValid();
}

std::optional<uint64_t> LldbHost::pc() {
  lldb::SBFrame current = frame();
  return current.IsValid() ? std::optional(call_site_of(current)) : std::nullopt;
}

std::optional<NamedAddress> LldbHost::native_symbol(uint64_t address) {
  lldb::SBSymbol symbol = target_.ResolveLoadAddress(address).GetSymbol();
  if (!symbol.IsValid()) return std::nullopt;
  return NamedAddress{text_of(symbol.GetName()),
                      address - symbol.GetStartAddress().GetLoadAddress(target_)};
}

size_t LldbHost::read(uint64_t address, std::span<uint8_t> out) {
  // LLDB would keep a copy of all that it reads.
  constexpr size_t kBulk = 64 << 10;
  const std::string setting = "target.process.disable-memory-cache";
  const bool pause_cache =
      out.size() > kBulk &&
      run_command(debugger_, "settings show " + setting).value_or("").find("false") !=
          std::string::npos;
  if (pause_cache) run_command(debugger_, "settings set " + setting + " true");
  lldb::SBError error;
  // Not SBTarget's, which fills a truncated core from the executable.
  const size_t count = process_.ReadMemory(address, out.data(), out.size(), error);
  if (pause_cache) run_command(debugger_, "settings set " + setting + " false");
  return count;
}

std::vector<Region> LldbHost::regions() {
  std::vector<Region> regions;
  lldb::SBMemoryRegionInfoList list = process_.GetMemoryRegions();
  lldb::SBMemoryRegionInfo info;
  for (uint32_t i = 0; list.GetMemoryRegionAtIndex(i, info); ++i) {
    regions.push_back({{info.GetRegionBase(), info.GetRegionEnd()},
                       info.IsWritable(),
                       info.IsExecutable(),
                       text_of(info.GetName())});
  }
  return regions;
}

std::vector<ThreadStack> LldbHost::stacks(size_t most_frames) {
  std::vector<ThreadStack> stacks;
  const std::string triple = text_of(target_.GetTriple());
  for (uint32_t i = 0; i < process_.GetNumThreads(); ++i) {
    lldb::SBThread thread = process_.GetThreadAtIndex(i);
    ThreadStack stack{thread.GetIndexID(), thread.GetFrameAtIndex(0).GetSP()};
    // An inlined call shares the frame after it, to which LLDB gives the address of that call. So
    // the first of such a row stands for all of it.
    bool follows_inlined = false;
    for (uint32_t depth = 0; depth < most_frames; ++depth) {
      lldb::SBFrame frame = thread.GetFrameAtIndex(depth);
      if (!frame.IsValid()) break;
      if (!std::exchange(follows_inlined, frame.IsInlined()) && !frame.IsArtificial())
        stack.frames.push_back(describe_frame(frame, triple));
    }
    stacks.push_back(std::move(stack));
  }
  return stacks;
}

}  // namespace padlens
