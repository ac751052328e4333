#include "target/snapshot.h"

#include <absl/container/flat_hash_set.h>

#include "support/error.h"
#include "target/crash_site.h"
#include "target/host_memory.h"

namespace padlens {

Snapshot::Snapshot(SnapshotOptions options, Progress& progress) : options_(std::move(options)) {
  std::error_code ignored;
  if (!options_.sysroot.empty() && !std::filesystem::is_directory(options_.sysroot, ignored))
    fail("the sysroot {} is not a folder.", options_.sysroot);
  const std::shared_ptr<DebugInfo> program =
      open_debug_info(options_.program, {.progress = &progress});
  const ObjectFile& file = program->file();
  if (architecture_of(file.layout().machine, file.target().pointer_size) == nullptr)
    fail<NeedsDebugger>("only a debugger knows the registers of the processor that {} is for.",
                        options_.program);
  source_ = options_.pid ? open_process(*options_.pid, program->file())
                         : open_core(options_.core, program->file(), progress);
  load_modules(program->file(), progress);
}

void Snapshot::load_modules(const ObjectFile& program, Progress& progress) {
  FoundModules found = find_modules(source_, options_.program, program, options_.sysroot);
  // A process's vDSO never changes, and its first copy is in use.
  if (modules_.vdso && found.vdso) {
    std::ranges::find(found.images, "[vdso]", &ModuleImage::path_in_process)->path =
        std::ranges::find(modules_.images, "[vdso]", &ModuleImage::path_in_process)->path;
    found.vdso = std::move(modules_.vdso);
  }
  modules_ = std::move(found);
  if (!program_ || !program_->update(modules_.images)) {
    program_ = std::make_shared<Program>(Program::Settings{
        .many_lookups = options_.many_lookups || options_.pid, .sysroot = options_.sysroot});
    program_->update(modules_.images);
    program_->pause_downloads_while([source = std::weak_ptr(source_)] {
      const auto alive = source.lock();
      return alive && alive->is_stopped_by_us();
    });
  }
  memory_.emplace(with_constants(source_, *program_));
  if (!options_.pid) return;
  // The names are indexed now, so that the process need not stand still for it.
  const ProgressScope reporting(*program_, progress);
  if (const Module& main = program_->module(0); main.has_types())
    main.types().find_types(NameQuery("int"), std::nullopt);
}

void Snapshot::start_over(std::optional<uint64_t> thread, std::optional<uint64_t> frame,
                          Progress& progress) {
  if (options_.pid || thread != options_.thread || frame != options_.frame) selected_.reset();
  options_.thread = thread;
  options_.frame = frame;
  if (!options_.pid) return;
  stacks_.clear();
  const std::shared_ptr<DebugInfo> program = program_->module(0).info;
  load_modules(program->file(), progress);
}

CallStack* Snapshot::stack(size_t thread) {
  const std::vector<ThreadState>& threads = source_->threads();
  if (thread >= threads.size() || !threads[thread].frame) return nullptr;
  return &stacks_
              .try_emplace(thread, *program_, *memory_, *program_->architecture(),
                           *threads[thread].frame)
              .first->second;
}

ThreadStack Snapshot::stack_of_thread(size_t thread, size_t most_frames) {
  ThreadStack result{.id = thread + 1, .kernel_id = source_->threads()[thread].id};
  const std::optional<Frame>& innermost = source_->threads()[thread].frame;
  if (!innermost) return result;
  result.stack_pointer =
      innermost->register_value(program_->architecture()->stack_pointer).value_or(0);
  if (most_frames == 1) {
    result.frames.push_back(*innermost);
    return result;
  }
  for (size_t i = 0; i < most_frames && stack(thread)->frame(i) != nullptr; ++i)
    result.frames.push_back(*stack(thread)->frame(i));
  result.is_cut_short = most_frames != 0 && stack(thread)->is_cut_short();
  return result;
}

std::vector<ThreadStack> Snapshot::stacks(size_t most_frames) {
  std::vector<ThreadStack> all;
  for (size_t i = 0; i < source_->threads().size(); ++i)
    all.push_back(stack_of_thread(i, most_frames));
  return all;
}

size_t Snapshot::chosen_thread() {
  const std::vector<ThreadState>& threads = source_->threads();
  if (const std::optional<uint64_t> wanted = options_.thread) {
    if (*wanted - 1 < threads.size()) return *wanted - 1;
    const auto found = std::ranges::find(threads, *wanted, &ThreadState::id);
    if (found == threads.end())
      fail("there is no thread {}: the {} has {}. Give a number from 1, or a thread's id.", *wanted,
           options_.pid ? "process" : "core dump", counted(threads.size(), "thread"));
    return found - threads.begin();
  }
  // A handler that ends the process with kill may have any other thread take the signal.
  const std::optional<FatalSignal> fatal = source_->fatal_signal();
  for (size_t i = 0; fatal && fatal->was_sent_by_itself && i < threads.size(); ++i) {
    if (stack(i) != nullptr &&
        frame_of_handled_crash(*stack(i), *memory_, *program_->architecture(),
                               i == 0 ? fatal : std::nullopt))
      return i;
  }
  return 0;
}

Scope Snapshot::default_scope(size_t thread) {
  const std::optional<size_t> crash =
      frame_of_handled_crash(*stack(thread), *memory_, *program_->architecture(),
                             thread == 0 ? source_->fatal_signal() : std::nullopt);
  return {.thread = thread, .frame = first_own_frame(*stack(thread), crash.value_or(0))};
}

std::optional<Scope> Snapshot::selected() {
  if (selected_) return selected_;
  const size_t thread = chosen_thread();
  if (!options_.frame)
    return stack(thread) != nullptr ? selected_ = default_scope(thread) : std::nullopt;
  uint64_t count = 0;
  for_each_scope(thread, [&](const Scope& scope) {
    if (count++ == *options_.frame) selected_ = scope;
    return selected_.has_value();
  });
  if (!selected_)
    fail("the {} has no frame {}: thread {} has {}, numbered from 0.",
         options_.pid ? "process" : "core dump", *options_.frame, thread + 1,
         counted(count, "known frame"));
  return selected_;
}

void Snapshot::for_each_scope(size_t thread, const std::function<bool(const Scope&)>& visit) {
  CallStack* calls = stack(thread);
  const auto visit_with_inlined = [&](Scope scope) {
    const uint64_t pc = calls->frame(scope.frame)->pc;
    const Module* module = program_->module_at(pc);
    const std::optional<CompiledFunction> function =
        module != nullptr && module->has_types()
            ? module->variables().function_at(pc - *module->bias)
            : std::nullopt;
    for (; scope.inline_depth <= (function ? function->inlined_calls : 0); ++scope.inline_depth) {
      if (visit(scope)) return true;
    }
    return false;
  };
  // Recursion repeats a few pairs of frames many times.
  std::map<std::pair<uint64_t, uint64_t>, std::vector<uint64_t>> tail_calls;
  for (size_t index = 0; calls != nullptr && calls->frame(index) != nullptr; ++index) {
    if (index > 0) {
      const auto [chain, is_new] =
          tail_calls.try_emplace({calls->frame(index - 1)->pc, calls->frame(index)->pc});
      if (is_new) chain->second = calls->tail_calls_into(index - 1);
      for (const uint64_t pc : chain->second) {
        // As in GDB, this is one frame even where the jump lies in an inlined call.
        if (visit({.thread = thread, .frame = index, .tail_call_pc = pc})) return;
      }
    }
    if (visit_with_inlined({.thread = thread, .frame = index})) return;
  }
}

uint64_t Snapshot::number_of(const Scope& scope) {
  uint64_t count = 0;
  for_each_scope(scope.thread, [&](const Scope& other) {
    if (other != scope) ++count;
    return other == scope;
  });
  return count;
}

Frame Snapshot::frame_of(const Scope& scope) {
  return scope.tail_call_pc ? Frame{.pc = *scope.tail_call_pc}
                            : *stack(scope.thread)->frame(scope.frame);
}

std::optional<uint64_t> Snapshot::pc() {
  const std::optional<Scope> scope = selected();
  return scope ? std::optional(frame_of(*scope).pc) : std::nullopt;
}

std::vector<Variable> Snapshot::locals_of(const Scope& scope, std::string_view only) {
  const Frame frame = frame_of(scope);
  CallStack& calls = *stack(scope.thread);
  const Module* module = calls.module_of(frame);
  if (module == nullptr || !module->has_types()) return {};
  std::vector<Variable> locals =
      scope.tail_call_pc ? module->variables().locals({.frame = frame, .bias = *module->bias}, only)
                         : module->variables().locals(calls.context_of(scope.frame), only);
  std::erase_if(locals, [&](const Variable& local) {
    return local.inline_depth != scope.inline_depth || local.name.empty();
  });
  return locals;
}

std::vector<std::string> Snapshot::local_names() {
  std::vector<std::string> names;
  const std::optional<Scope> scope = selected();
  if (!scope) return names;
  for (Variable& local : locals_of(*scope, "")) {
    if (std::ranges::count(names, local.name) == 0) names.push_back(std::move(local.name));
  }
  return names;
}

bool Snapshot::has_local(const std::string& name) {
  const std::optional<Scope> scope = selected();
  if (!scope) return false;
  return !locals_of(*scope, name).empty() ||
         std::ranges::any_of(locals_of(*scope, "this"),
                             [&](const Variable& self) { return self.leads_to_member(name); });
}

std::optional<Scope> Snapshot::search_frames(size_t thread, size_t first, size_t end,
                                             const std::string& name) {
  CallStack* calls = stack(thread);
  absl::flat_hash_set<uint64_t> tried;
  for (size_t index = first; calls != nullptr && index < end && calls->frame(index) != nullptr;
       ++index) {
    if (!tried.insert(calls->frame(index)->pc).second) continue;
    const Module* module = calls->module_of(*calls->frame(index));
    if (module == nullptr || module->is_runtime() || !module->has_types()) continue;
    std::vector<Variable> found = module->variables().locals(calls->context_of(index), name);
    if (found.empty()) {
      found = module->variables().locals(calls->context_of(index), "this");
      std::erase_if(found, [&](const Variable& self) { return !self.leads_to_member(name); });
    }
    if (!found.empty())
      return Scope{.thread = thread, .frame = index, .inline_depth = found.front().inline_depth};
  }
  return std::nullopt;
}

std::optional<Scope> Snapshot::scope_with_local(const std::string& name) {
  const std::optional<Scope> start = selected();
  if (!start) return std::nullopt;
  std::optional<Scope> found = search_frames(start->thread, start->frame, SIZE_MAX, name);
  if (!found) found = search_frames(start->thread, 0, start->frame, name);
  for (size_t thread = 0; !found && !options_.thread && thread < source_->threads().size();
       ++thread) {
    if (thread != start->thread) found = search_frames(thread, 0, SIZE_MAX, name);
  }
  return found;
}

std::string Snapshot::why_frames_are_missing() {
  const std::optional<Scope> scope = selected();
  if (!scope) return "no thread's registers could be read, so no frame is known";
  CallStack& calls = *stack(scope->thread);
  size_t count = 0;
  while (calls.frame(count) != nullptr) ++count;
  if (!calls.is_cut_short()) return "";
  const uint64_t pc = calls.frame(count - 1)->pc;
  const std::vector<LoadedFile> files = loaded_files(*source_);
  if (const LoadedFile* file = find_by_address(files, pc);
      file != nullptr && calls.module_of(*calls.frame(count - 1)) == nullptr)
    return fmt::format(
        "the stack cannot be unwound through {}, which is missing here or of another build: give "
        "its folder as --sysroot",
        file->path);
  return fmt::format("the stack of thread {} cannot be unwound past {:#x}", scope->thread + 1, pc);
}

}  // namespace padlens
