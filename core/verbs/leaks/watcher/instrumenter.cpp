#include "verbs/leaks/watcher/instrumenter.h"

#include <fmt/format.h>

#include "support/parallel.h"
#include "target/arch/x86_64/hook_search.h"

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

CodePiece code_of(DebugInfo& info, const Symbol& symbol) {
  const ByteView bytes = info.file().constant_bytes_at(symbol.address);
  return {symbol.address, bytes.size() >= symbol.size ? bytes.first(symbol.size) : ByteView()};
}

std::string some_of(const std::set<std::string>& names) {
  constexpr size_t kListed = 4;
  return first_few(std::vector(names.begin(), names.end()), kListed);
}

}  // namespace

std::optional<uint32_t> Instrumenter::sink_number_of(const Symbol& function) {
  for (unsigned number = 0; number < sinks_.size(); ++number) {
    const NamedSink& sink = sinks_[number];
    if (function.name.find(leaf_name(sink.function)) == std::string_view::npos) continue;
    // A copy that the compiler specialised may take other arguments.
    const bool is_copy = function.name.find('.') != std::string_view::npos;
    const std::string name = demangled(function.name.substr(0, function.name.find('.')));
    const size_t parameters = name.find('(', name.starts_with("(anonymous") ? 1 : 0);
    if (name != sink.function && !NameQuery(sink.function).distance(name.substr(0, parameters)))
      continue;
    loaded_sinks_.insert(sink.function);
    if (!is_copy) return number;
    if (owner_of_part(function.name).empty()) copies_of_sinks_.emplace(function.name);
  }
  return std::nullopt;
}

std::vector<Instrumenter::Function> Instrumenter::functions_of(DebugInfo& info, bool poisons) {
  const std::vector<Symbol>& symbols = info.file().symbols();
  std::map<std::string_view, std::vector<CodePiece>> cold_parts;
  for (const Symbol& symbol : symbols) {
    if (const std::string_view owner = owner_of_part(symbol.name);
        symbol.is_function && !owner.empty())
      cold_parts[owner].push_back(code_of(info, symbol));
  }
  std::vector<Function> functions;
  // A function may have several names. Any may be a sink's, or the one that a cold part has.
  for (const Symbol& symbol : symbols) {
    if (!symbol.is_function) continue;
    const std::optional<uint32_t> sink_number = sink_number_of(symbol);
    if (!owner_of_part(symbol.name).empty()) continue;
    if (functions.empty() || functions.back().symbol->address != symbol.address)
      functions.emplace_back();
    Function& function = functions.back();
    function.symbol = &symbol;
    if (sink_number) function.sink_number = sink_number;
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
    return !function.has_debug_info && !function.sink_number;
  });
  return functions;
}

void Instrumenter::plan_function(Function function, Plan& plan) {
  DebugInfo& info = *plan.info;
  const Symbol& symbol = *function.symbol;
  FrameSurvey& survey = function.survey;
  const bool poisons = function.has_debug_info;
  if (poisons && !survey.is_decoded) frames_left_alone_.insert(&symbol);
  Frame frame{.info = &info, .function = &symbol, .realignment = survey.realignment};
  // Unoptimised code also copies records whose address it never takes.
  const bool may_leak =
      poisons && (survey.frame_size > 8 || survey.has_unproved_allocation) &&
      (survey.passes_locals_on || (survey.sets_frame_pointer_at && !slots_of(frame).empty()));
  // A pushed word is fresh only where the debug info puts a record in it.
  std::erase_if(survey.allocations, [&](const Allocation& allocation) {
    const auto is_in_it = [&](const FrameSlot& slot) {
      return slot.below_cfa - allocation.depth - 1 < 8;
    };
    return may_leak && allocation.kind == Allocation::Kind::kPush &&
           std::ranges::none_of(slots_of(frame), is_in_it);
  });
  if (may_leak && (survey.uses_red_zone || survey.has_unproved_allocation ||
                   !survey.allocations.empty() || !slots_of(frame).empty())) {
    if (survey.frame_size == protocol::kFramePoisonCap)
      capped_functions_.insert(demangled(symbol.name));
    function.frame = frame.poison = poison_.allocate(survey.frame_size);
    by_function_[&symbol] = &frames_.emplace_back(std::move(frame));
  }
  if (function.frame || function.sink_number) plan.functions.push_back(std::move(function));
}

Instrumenter::Plan& Instrumenter::plan_for(Module& module) {
  const auto [entry, is_new] = plans_.try_emplace(module.info.get(), Plan{module.info});
  Plan& plan = entry->second;
  if (!is_new) return plan;
  const std::string& path = module.image.path;
  if (path.ends_with("libpadlens-runtime.so")) return plan;
  const bool poisons = !is_system_path(path) && module.has_types();
  if (!poisons && !is_system_path(path)) modules_without_frames_.insert(path);
  if (!poisons && sinks_.empty()) return plan;
  std::vector<Function> functions = functions_of(*module.info, poisons);
  NoProgress progress;
  parallel_for_each(functions.size(), "", progress,
                    [&](size_t i) { functions[i].survey = survey_function(functions[i].code); });
  for (Function& function : functions) plan_function(std::move(function), plan);
  return plan;
}

void Instrumenter::hook_function(const Function& function, Plan& plan, uint64_t bias,
                                 HookInstaller& installer) {
  const StubContext context{.function = function.symbol->address + bias,
                            .code = plan.info->file().constant_bytes_at(function.symbol->address),
                            .frame = function.frame.value_or(FramePoison()),
                            .sink_number = function.sink_number.value_or(0)};
  const PlaceHook place = [&](const Hook& hook) {
    const Jump* jump = installer.add(hook, context);
    if (jump == nullptr) return false;
    Patch& patch = plan.patches[jump->address - bias];
    patch.size = jump->bytes.size();
    patch.slots.insert(jump->slots.begin(), jump->slots.end());
    return true;
  };
  if (function.sink_number) {
    constexpr std::array kArguments = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
    const NamedSink& sink = sinks_[*function.sink_number];
    const InspectArguments at_entry{.buffer = kArguments.at(sink.buffer_argument - 1),
                                    .length = kArguments.at(sink.length_argument - 1)};
    bool has_hook = false;
    const PlaceHook place_and_note = [&](const Hook& hook) {
      return place(hook) && (has_hook = true);
    };
    if (!hook_arguments(function.code, function.survey, at_entry, !is_in_debugger_,
                        place_and_note)) {
      sinks_left_alone_.insert(demangled(function.symbol->name));
      has_sink_without_hook_ |= !has_hook;
    }
  }
  if (function.frame) {
    const bool is_covered = hook_frame(function.code, function.survey, place);
    (is_covered ? watched_frames_ : frames_left_alone_).insert(function.symbol);
  }
}

bool Instrumenter::has_hooks(const Plan& plan, uint64_t bias, const FileDescriptor& memory) {
  return std::ranges::any_of(plan.patches, [&](const auto& patch) {
    std::vector<uint8_t> live(patch.second.size);
    live.resize(read_at(memory, patch.first + bias, live));
    return !std::ranges::equal(
        live, plan.info->file().constant_bytes_at(patch.first).first(live.size()),
        [](uint8_t now, uint8_t in_file) { return now == in_file || now == kBreakpoint; });
  });
}

protocol::StubUsage Instrumenter::instrument(Program& program, protocol::ModulesLoaded process,
                                             const FileDescriptor& memory,
                                             std::vector<Region> regions,
                                             const MapModulePages& map_pages) {
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!module.info || !module.bias) continue;
    Plan& plan = plan_for(module);
    const uint64_t bias = *module.bias;
    if (plan.functions.empty() || has_hooks(plan, bias, memory)) continue;
    // Each module gets pages of its own, which go when it is unloaded.
    HookInstaller installer(poison_, process, memory, regions);
    for (const Function& function : plan.functions) hook_function(function, plan, bias, installer);
    const MapPages map_own_pages = [&](std::span<const AddressRange> ranges) {
      for (const AddressRange range : ranges) regions.push_back({.range = range});
      std::ranges::sort(regions, {}, [](const Region& region) { return region.range.begin; });
      return map_pages(ranges, plan.functions.front().symbol->address + bias);
    };
    for (const uint64_t address : installer.install(map_own_pages)) {
      const Symbol* function = module.file().symbol_at(address - bias);
      watched_frames_.erase(function);
      frames_left_alone_.insert(function);
    }
    process.usage = installer.usage();
  }
  return process.usage;
}

bool Instrumenter::give_way(Program& program, const FileDescriptor& memory, AddressRange wanted) {
  bool are_all_out = true;
  for (size_t i = 0; i < program.module_count(); ++i) {
    Module& module = program.module(i);
    if (!module.info || !module.bias) continue;
    for (const auto& [address, patch] : plan_for(module).patches) {
      // A slot may start in the page before.
      const auto slot = patch.slots.lower_bound(wanted.begin - (sizeof address - 1));
      if (slot == patch.slots.end() || *slot >= wanted.end) continue;
      const ByteView original = module.file().constant_bytes_at(address).first(patch.size);
      are_all_out &= remove_jump(memory, address + *module.bias, original);
      unhooked_functions_.insert(demangled(module.file().symbol_at(address)->name));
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
    for (const uint64_t into : {size / 2, size / 4, size * 3 / 4}) {
      if (!frame.slots || frame.slots->empty())
        frame.slots = frame.info->variables().frame_slots(frame.function->address + into);
    }
    std::erase_if(*frame.slots, std::not_fn(holds_record));
  }
  return *frame.slots;
}

std::vector<Instrumenter::Local> Instrumenter::locals_with_phase(int64_t phase) const {
  std::vector<Local> locals;
  for (const Frame& frame : frames_) {
    if (phase < frame.poison.phase || phase >= frame.poison.phase + frame.poison.size) continue;
    for (const FrameSlot& slot : slots_of(frame)) {
      const std::optional<uint32_t> start = frame.poison.phase_at(slot.below_cfa);
      if (start && static_cast<uint64_t>(phase - *start) < slot.type->size)
        locals.push_back({&slot, *start});
    }
  }
  return locals;
}

void Instrumenter::report(LeakReport& report) const {
  report.watched_functions = watched_frames_.size();
  report.functions_left_alone = frames_left_alone_.size();
  report.lacks_frames = !modules_without_frames_.empty();
  if (report.lacks_frames) {
    report.unwatched.push_back(fmt::format("the stack frames of {}: no debug info (build with -g)",
                                           some_of(modules_without_frames_)));
  }
  if (!frames_left_alone_.empty()) {
    std::set<std::string> names;
    for (const Symbol* function : frames_left_alone_) names.insert(demangled(function->name));
    report.unwatched.push_back(
        fmt::format("the frames of {}, left alone where no patch could be proved safe: {}",
                    counted(frames_left_alone_.size(), "function"), some_of(names)));
  }
  if (!unhooked_functions_.empty()) {
    report.unwatched.push_back(
        fmt::format("{}, from when the program mapped memory that their hooks were using: {}",
                    counted(unhooked_functions_.size(), "function"), some_of(unhooked_functions_)));
  }
  report.missed_a_sink = has_sink_without_hook_;
  if (!sinks_left_alone_.empty()) {
    report.unwatched.push_back(fmt::format(
        "some or all calls of {}: no patch could be proved safe on a path from its entry (try -O0)",
        some_of(sinks_left_alone_)));
  }
  if (!copies_of_sinks_.empty()) {
    report.unwatched.push_back(fmt::format(
        "calls of {}: the compiler specialised this copy of a sink, so its arguments may differ",
        some_of(copies_of_sinks_)));
  }
  if (!capped_functions_.empty())
    report.unwatched.push_back(fmt::format("frames past their top {} KiB, which is the cap: {}",
                                           protocol::kFramePoisonCap >> 10,
                                           some_of(capped_functions_)));
  for (const NamedSink& sink : sinks_) {
    if (!loaded_sinks_.contains(sink.function)) {
      report.unwatched.push_back(fmt::format(
          "the sink {}: no such function was loaded; it may be inlined (try -fno-inline)",
          sink.function));
    }
  }
}

}  // namespace padlens
