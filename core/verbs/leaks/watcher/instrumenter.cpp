#include "verbs/leaks/watcher/instrumenter.h"

#include <fmt/format.h>

#include "support/output_file.h"
#include "support/parallel.h"
#include "value/stdlib/short_names.h"
#include "verbs/leaks/watcher/library_sinks.h"

namespace padlens {
namespace {

bool holds_record(const FrameSlot& slot) {
  const Type& inner = slot.type->innermost();
  return inner.record || !inner.is_dense();
}

// The name of the function that this symbol is a cold part of. Empty if it is none.
std::string_view owner_of_part(std::string_view symbol) {
  for (const std::string_view mark : {".cold", ".__part.", ".eh"}) {
    if (const size_t at = symbol.find(mark); at != std::string_view::npos)
      return symbol.substr(0, at);
  }
  return {};
}

std::string_view without_version(std::string_view symbol) {
  return symbol.substr(0, symbol.find('@'));
}

// Of the type that a parameter points to. Parameters count from 1.
std::optional<uint32_t> size_behind(DebugInfo& info, const Symbol& function, unsigned place) {
  if (!info.types().why_no_types().empty()) return std::nullopt;
  const std::vector<const Type*> parameters =
      info.variables().signature_at(function.address).parameters;
  if (place > parameters.size() || !parameters[place - 1]->bare().pointee) return std::nullopt;
  const uint64_t size = parameters[place - 1]->bare().pointee()->size;
  return size > 1 && size <= UINT32_MAX ? std::optional<uint32_t>(size) : std::nullopt;
}

// The functions of a module that call alloca share this much of the table.
void share_room_for_alloca(std::span<FrameFacts* const> growing) {
  constexpr int64_t kShared = 192 << 10;
  constexpr int64_t kMostForOne = 64 << 10;
  for (FrameFacts* survey : growing) {
    const int64_t room = std::min(kShared / std::ssize(growing) / 16 * 16, kMostForOne);
    survey->frame_size = std::clamp<int64_t>(survey->fixed_size + room, survey->frame_size,
                                             protocol::kFramePoisonCap);
  }
}

std::vector<Instrumenter::Local> locals_among(const std::vector<FrameSlot>& slots,
                                              FramePoison poison, int64_t phase) {
  std::vector<Instrumenter::Local> locals;
  for (const FrameSlot& slot : slots) {
    const std::optional<uint32_t> start = poison.phase_at(slot.below_cfa);
    if (start && static_cast<uint64_t>(phase - *start) < slot.type->size)
      locals.push_back({&slot, *start});
  }
  return locals;
}

CodePiece code_of(DebugInfo& info, const Symbol& symbol) {
  const ByteView bytes = info.file().constant_bytes_at(symbol.address);
  return {symbol.address, bytes.size() >= symbol.size ? bytes.first(symbol.size) : ByteView()};
}

// Each file has a new name, as a debugger keeps what it has once read.
std::optional<HookedModule> describe_hooks(const Module& module, const InstalledHooks& installed,
                                           const std::filesystem::path& folder) {
  static std::atomic<unsigned> files_made;
  if (installed.stub_file.empty()) return std::nullopt;
  HookedModule hooked{.stub_file = folder / fmt::format("padlens-stubs-{}", ++files_made)};
  replace_file(hooked.stub_file, installed.stub_file);
  for (const Jump& jump : installed.jumps) {
    const ByteView original =
        module.file().constant_bytes_at(jump.address - *module.bias).first(jump.bytes.size());
    hooked.hooks.push_back({jump.address, {original.begin(), original.end()}, jump.bytes});
  }
  return hooked;
}

}  // namespace

std::optional<Instrumenter::Sink> Instrumenter::named_sink_of(DebugInfo& info,
                                                              const Symbol& function) {
  for (size_t number = 0; number < sinks_.size(); ++number) {
    const NamedSink& sink = sinks_[number];
    if (function.name.find(leaf_name(sink.function)) == std::string_view::npos) continue;
    const std::string name = demangled(function.name.substr(0, function.name.find('.')));
    if (name != sink.function &&
        !NameQuery(sink.function).distance(std::string(plain_function_name(name))))
      continue;
    totals_.loaded_sinks.insert(sink.function);
    // A copy that the compiler specialised may take other arguments.
    if (function.name.contains('.')) {
      if (owner_of_part(function.name).empty()) totals_.copies_of_sinks.emplace(function.name);
      continue;
    }
    const std::optional<uint32_t> size =
        sink.length_argument ? std::nullopt : size_behind(info, function, sink.buffer_argument);
    if (sink.length_argument || size)
      return Sink{{static_cast<uint16_t>(number), protocol::Way::kBuffer, size.has_value(),
                   size.value_or(0)},
                  {sink.buffer_argument, sink.length_argument.value_or(sink.buffer_argument)}};
    totals_.sinks_of_unknown_length.insert(sink.function);
    totals_.has_sink_without_hook = true;
  }
  return std::nullopt;
}

std::map<std::string_view, Instrumenter::Sink> Instrumenter::library_sinks_of(DebugInfo& info) {
  std::map<std::string_view, Sink> found;
  for (const SinkLibrary& library : sink_libraries()) {
    const auto is_marker = [&](const Symbol& symbol) {
      return symbol.is_function && without_version(symbol.name) == library.marker;
    };
    if (std::ranges::none_of(info.file().symbols(), is_marker)) continue;
    for (const LibrarySink& sink : library.sinks) {
      found[sink.function] = {{static_cast<uint16_t>(sink_names_.size()), sink.way},
                              {sink.buffer_argument, sink.length_argument}};
      sink_names_.emplace_back(sink.function);
    }
  }
  return found;
}

std::vector<Instrumenter::Function> Instrumenter::functions_of(DebugInfo& info, bool poisons) {
  const std::vector<Symbol>& symbols = info.file().symbols();
  std::map<std::string_view, std::vector<CodePiece>> cold_parts;
  for (const Symbol& symbol : symbols) {
    if (const std::string_view owner = owner_of_part(symbol.name);
        symbol.is_function && !owner.empty())
      cold_parts[owner].push_back(code_of(info, symbol));
  }
  const std::map<std::string_view, Sink> library_sinks = library_sinks_of(info);
  std::vector<Function> functions;
  // A function may have several names. Any may be a sink's, or the one that a cold part has.
  for (const Symbol& symbol : symbols) {
    if (!symbol.is_function) continue;
    std::optional<Sink> sink = named_sink_of(info, symbol);
    if (const auto known = library_sinks.find(without_version(symbol.name));
        !sink && known != library_sinks.end())
      sink = known->second;
    if (!owner_of_part(symbol.name).empty()) continue;
    if (functions.empty() || functions.back().symbol->address != symbol.address)
      functions.emplace_back();
    Function& function = functions.back();
    function.symbol = &symbol;
    if (sink) function.sink = sink;
    if (const auto parts = cold_parts.find(symbol.name); parts != cold_parts.end())
      std::ranges::copy(parts->second, std::back_inserter(function.code.cold_parts));
  }
  for (Function& function : functions) {
    function.has_debug_info =
        poisons && info.variables().is_compiled_code(function.symbol->address);
    function.code.main = code_of(info, *function.symbol);
    function.code.frame_rule_at = [this, &info](uint64_t pc) {
      const std::scoped_lock lock(libdw_mutex_);
      return info.call_frames().frame_rule(pc);
    };
    function.code.is_function_start = [&info](uint64_t address) {
      const Symbol* found = info.file().symbol_at(address);
      return found != nullptr && found->address == address && owner_of_part(found->name).empty();
    };
  }
  std::erase_if(functions, [](const Function& function) {
    return !function.has_debug_info && !function.sink;
  });
  return functions;
}

void Instrumenter::plan_function(Function function, Plan& plan) {
  DebugInfo& info = *plan.info;
  const Symbol& symbol = *function.symbol;
  FrameFacts& survey = function.survey;
  const bool poisons = function.has_debug_info;
  if (poisons && !survey.is_decoded) frames_left_alone_.insert(&symbol);
  Frame frame{.info = &info,
              .function = &symbol,
              .realignment = survey.realignment,
              .stack_depth = survey.stack_depth};
  const bool may_leak =
      poisons && (survey.frame_size > protocol::kPushedByCall || survey.has_unproved_allocation) &&
      (survey.passes_locals_on || (survey.may_copy_locals && !slots_of(frame).empty()));
  // A pushed word is fresh only where the debug info puts a record in it.
  const auto is_in_pushed_word = [&](const FrameSlot& slot) {
    return slot.below_cfa - *survey.pushed_word - 1 < 8;
  };
  if (may_leak && survey.pushed_word && std::ranges::none_of(slots_of(frame), is_in_pushed_word))
    survey.pushed_word.reset();
  if (may_leak &&
      (survey.makes_room || survey.has_unproved_allocation || !slots_of(frame).empty())) {
    if (survey.fixed_size == protocol::kFramePoisonCap)
      totals_.capped_functions.insert(demangled(symbol.name));
    function.frame = frame.poison = poison_.allocate(survey.frame_size);
    by_phase_[function.frame->phase] = by_function_[&symbol] =
        &frames_.emplace_back(std::move(frame));
  }
  if (function.frame || function.sink) plan.functions.push_back(std::move(function));
}

Instrumenter::Plan& Instrumenter::plan_for(Module& module) {
  const auto [entry, is_new] = plans_.try_emplace(module.info.get(), Plan{module.info});
  Plan& plan = entry->second;
  if (!is_new) return plan;
  const std::string& path = module.image.path;
  if (is_runtime_module(module)) return plan;
  const bool poisons = !module.is_system() && module.has_types();
  if (!module.is_system()) {
    const bool is_tool = !poisons && is_one_of(std::filesystem::path(path).parent_path().string(),
                                               "/usr/bin", "/usr/sbin", "/bin", "/sbin");
    totals_.has_own_code |= !is_tool;
    if (!poisons) (is_tool ? totals_.tools : totals_.modules_without_frames).insert(path);
  }
  const auto is_this = [name = std::filesystem::path(path).filename().string()](
                           const SinkLibrary& library) { return name.starts_with(library.file); };
  if (module.is_system() && sinks_.empty() && std::ranges::none_of(sink_libraries(), is_this))
    return plan;
  std::vector<Function> functions = functions_of(*module.info, poisons);
  NoProgress progress;
  parallel_for_each(functions.size(), "", progress, [&](size_t i) {
    functions[i].survey = native::survey_function(functions[i].code);
  });
  std::vector<FrameFacts*> growing;
  for (Function& function : functions) {
    if (function.survey.frame_size > function.survey.fixed_size)
      growing.push_back(&function.survey);
  }
  share_room_for_alloca(growing);
  for (Function& function : functions) plan_function(std::move(function), plan);
  return plan;
}

void Instrumenter::note_sink(const Function& function, HookedPaths hooked) {
  if (hooked == HookedPaths::kAll) return;
  totals_.sinks_left_alone.insert(demangled(function.symbol->name));
  totals_.has_sink_without_hook |=
      hooked == HookedPaths::kNone && !is_library_sink(function.sink->facts.number);
}

// Each module gets pages of its own, which go when it is unloaded.
InstalledHooks Instrumenter::hook_module(Plan& plan, uint64_t bias,
                                         const protocol::ModulesLoaded& facts,
                                         PatchedProcess& process) {
  native::HookInstaller installer(poison_, facts, process);
  for (const Function& function : plan.functions) {
    const StubContext context{.function = function.symbol->address + bias,
                              .code = plan.info->file().constant_bytes_at(function.symbol->address),
                              .frame = function.frame.value_or(FramePoison()),
                              .sink = function.sink.value_or(Sink()).facts};
    if (function.sink)
      note_sink(function, installer.add_sink(function.code, function.survey, context,
                                             function.sink->arguments, is_in_debugger_));
    if (!function.frame) continue;
    const bool is_covered = installer.add_frame(function.code, function.survey, context);
    (is_covered ? watched_frames_ : frames_left_alone_).insert(function.symbol);
  }
  InstalledHooks installed = installer.install();
  for (const Jump& jump : installed.jumps) {
    Patch& patch = plan.patches[jump.address - bias];
    patch.size = jump.bytes.size();
    patch.slots.insert(jump.slots.begin(), jump.slots.end());
  }
  const std::set failed(std::from_range, installed.failed_functions);
  for (const Function& function : plan.functions) {
    if (!failed.contains(function.symbol->address + bias)) continue;
    if (function.sink) note_sink(function, HookedPaths::kNone);
    if (watched_frames_.erase(function.symbol) != 0) frames_left_alone_.insert(function.symbol);
  }
  return installed;
}

bool Instrumenter::has_hooks(const Plan& plan, uint64_t bias, const PatchedProcess& process) {
  return std::ranges::any_of(plan.patches, [&](const auto& patch) {
    const std::vector<uint8_t> live = process.read(patch.first + bias, patch.second.size);
    return native::has_jump(live,
                            plan.info->file().constant_bytes_at(patch.first).first(live.size()));
  });
}

protocol::StubUsage Instrumenter::instrument(
    Program& program, protocol::ModulesLoaded facts, PatchedProcess& process,
    const std::optional<std::filesystem::path>& debuggers_folder) {
  if (debuggers_folder) hooked_modules_.clear();
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!module.info || !module.bias) continue;
    Plan& plan = plan_for(module);
    if (!plan.functions.empty() && !has_hooks(plan, *module.bias, process)) {
      const InstalledHooks installed = hook_module(plan, *module.bias, facts, process);
      facts.usage = installed.usage;
      if (debuggers_folder) plan.hooked = describe_hooks(module, installed, *debuggers_folder);
    }
    if (debuggers_folder && plan.hooked) hooked_modules_.push_back(*plan.hooked);
  }
  return facts.usage;
}

bool Instrumenter::give_way(Program& program, PatchedProcess& process, AddressRange wanted) {
  bool are_all_out = true;
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!module.info || !module.bias) continue;
    for (const auto& [address, patch] : plan_for(module).patches) {
      // A slot may start in the page before.
      const auto slot = patch.slots.lower_bound(wanted.begin - (sizeof address - 1));
      if (slot == patch.slots.end() || *slot >= wanted.end) continue;
      const ByteView original = module.file().constant_bytes_at(address).first(patch.size);
      are_all_out &= native::remove_jump(process, address + *module.bias, original);
      totals_.unhooked_functions.insert(demangled(module.file().symbol_at(address)->name));
    }
  }
  return are_all_out;
}

const Instrumenter::Frame* Instrumenter::frame_of(DebugInfo& info, uint64_t pc) const {
  const auto found = by_function_.find(info.file().symbol_at(pc));
  return found != by_function_.end() ? found->second : nullptr;
}

const std::vector<FrameSlot>& Instrumenter::slots_of(const Frame& frame) {
  if (!frame.slots) {
    // Past the prologue the frame has its full size; the start of the function has no frame yet.
    const uint64_t size = frame.function->size;
    const std::optional<FrameRule> known = frame.stack_depth.transform(
        [](int64_t depth) { return FrameRule{protocol::kStackPointer, depth}; });
    for (const uint64_t into : {size / 2, size / 4, size * 3 / 4}) {
      if (!frame.slots || frame.slots->empty())
        frame.slots = frame.info->variables().frame_slots(frame.function->address + into, known);
    }
    std::ranges::remove_copy_if(*frame.slots, std::back_inserter(frame.plain_slots), holds_record);
    std::erase_if(*frame.slots, std::not_fn(holds_record));
  }
  return *frame.slots;
}

const Instrumenter::Frame* Instrumenter::frame_with_phase(int64_t phase) const {
  const Poison::Window* window = poison_.window_at(phase);
  return window != nullptr && window->site == 0 ? by_phase_.at(window->phase) : nullptr;
}

std::vector<Instrumenter::Local> Instrumenter::locals_with_phase(int64_t phase) const {
  const Frame* frame = frame_with_phase(phase);
  return frame != nullptr ? locals_among(slots_of(*frame), frame->poison, phase)
                          : std::vector<Local>();
}

LeakOrigin Instrumenter::origin_of(int64_t phase, const Type* expected) const {
  const Frame* frame = frame_with_phase(phase);
  if (frame == nullptr) return {};
  std::vector<Local> locals = locals_with_phase(phase);
  locals.append_range(locals_among(frame->plain_slots, frame->poison, phase));
  const auto is_expected = [&](const Local& local) {
    return expected != nullptr &&
           local.slot->type->innermost().signature == expected->innermost().signature;
  };
  const auto local =
      locals.size() == 1 ? locals.begin() : std::ranges::find_if(locals, is_expected);
  if (local == locals.end() || local->slot->name.empty())
    return {.storage = Storage::kStack,
            .calls = {{demangled(frame->function->name),
                       frame->info->variables().line_at(frame->function->address)}}};
  const FrameSlot& slot = *local->slot;
  return {Storage::kStack, slot.name, slot.type, {{slot.function, slot.declared_at}}};
}

void Instrumenter::add_counts_to(WatchTotals& totals) const {
  totals.watched_functions += watched_frames_.size();
  totals.left_alone_count += frames_left_alone_.size();
  for (const Symbol* function : frames_left_alone_)
    totals.frames_left_alone.insert(
        short_type_name(plain_function_name(demangled(function->name)), Scopes::kKeep, 0));
}

}  // namespace padlens
