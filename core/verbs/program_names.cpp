#include "verbs/program_names.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "support/error.h"
#include "verbs/value_type.h"

namespace padlens {
namespace {

// Whether the code of `function` can leave out the scopes before the last part of a name.
bool needs_no_scopes(std::string qualified, const std::string& typed, std::string_view function) {
  qualified = absl::StrReplaceAll(qualified, {{"(anonymous namespace)::", ""}});
  if (!qualified.ends_with(typed)) return false;
  qualified.resize(qualified.size() - typed.size());
  return function.substr(0, function.find('(')).contains(qualified);
}

bool is_in_scope(Program& program, std::optional<uint64_t> pc, const std::string& name,
                 NameUse use) {
  const Module* running = pc ? program.module_at(*pc) : nullptr;
  const std::optional<CompiledFunction> compiled =
      running != nullptr && running->has_types()
          ? running->variables().function_at(*pc - *running->bias)
          : std::nullopt;
  const std::string function =
      compiled ? absl::StrReplaceAll(demangled(compiled->symbol), {{"(anonymous namespace)::", ""}})
               : "";
  const NameQuery query(name);
  const auto is_visible_global = [&](const Variable& global) {
    return (global.is_external || global.is_in_unit_of_pc) &&
           needs_no_scopes(global.name, name, function);
  };
  const auto is_visible_type = [&](const FoundType& type) {
    return needs_no_scopes(type.name, name, function);
  };
  const auto has_it = [&](Module& module) {
    return std::ranges::any_of(globals_in(module, query, pc), is_visible_global) ||
           (use == NameUse::kAlone &&
            std::ranges::any_of(module.types().find_types(query, module.file_address(pc)),
                                is_visible_type));
  };
  return program.search(pc, has_it, Modules::kOwn);
}

}  // namespace

std::optional<Scope> other_scope_of(Snapshot& snapshot, const std::string& name, NameUse use) {
  if (name.contains("::") || snapshot.has_local(name) ||
      is_in_scope(*snapshot.program(), snapshot.pc(), name, use))
    return std::nullopt;
  return snapshot.scope_with_local(name);
}

std::string describe_other_scope(Snapshot& snapshot, const Scope& scope, const std::string& name) {
  const std::vector<Variable> locals = snapshot.locals_of(scope, name);
  const std::string what =
      locals.empty() ? "a member of `this` in " + snapshot.locals_of(scope, "this").front().function
                     : "a local of " + locals.front().function;
  return fmt::format("'{}' is {}, in frame {} of thread {}.", name, what, snapshot.number_of(scope),
                     scope.thread + 1);
}

Lvalue ProgramNames::variable(const std::string& name) {
  if (scope_of_this_) return local(*std::exchange(scope_of_this_, std::nullopt), name);
  if (snapshot_ != nullptr && snapshot_->has_local(name))
    return local(*snapshot_->selected(), name);
  const std::optional<Scope> other =
      snapshot_ != nullptr ? other_scope_of(*snapshot_, name, NameUse::kInPath) : std::nullopt;
  if (other && !snapshot_->was_frame_chosen()) {
    const std::string where = describe_other_scope(*snapshot_, *other, name);
    if (!std::ranges::contains(context_.notes, where)) context_.notes.push_back(where);
    return local(*other, name);
  }
  if (other)
    fail<UnknownName>("no variable is named '{}' in frame {}. {}", name,
                      snapshot_->number_of(*snapshot_->selected()),
                      describe_other_scope(*snapshot_, *other, name));
  if (std::optional<Lvalue> found = global(name, Modules::kAll)) return std::move(*found);
  if (snapshot_ != nullptr && may_be_known_to_debugger(name))
    fail<NeedsDebugger>(
        "'{}' is no variable that the debug info places, so only a debugger can evaluate it.",
        name);
  fail_unknown(context_, NameQuery(name));
}

// A function, a symbol with no debug info, or a constant inside a class or an enum.
bool ProgramNames::may_be_known_to_debugger(const std::string& name) {
  Program& program = context_.program;
  if (!program.module(0).has_types()) return false;
  if (const size_t end = name.rfind("::"); end != std::string::npos && end > 0)
    return !program.find_types(NameQuery(name.substr(0, end)), snapshot_->pc()).empty();
  for (size_t i = 0; i < program.module_count(); ++i) {
    const Module& module = program.module(i);
    if (module.info && module.mismatch.empty() && module.file().symbol_named(name) != nullptr)
      return true;
  }
  return false;
}

// The scope has such a local, or such a member of `this`.
Lvalue ProgramNames::local(const Scope& scope, const std::string& name) {
  std::vector<Variable> locals = snapshot_->locals_of(scope, name);
  if (locals.empty()) {
    scope_of_this_ = scope;
    return PathEvaluator(name, *this, context_.space().memory(), context_.arena)
        .evaluate("this->" + name);
  }
  Variable& innermost = locals.front();
  if (innermost.thread_offset)
    return thread_local_value(innermost, *context_.program.module_at(snapshot_->frame_of(scope).pc),
                              scope);
  return Lvalue{.type = &with_lengths(*innermost.type, innermost.lengths, context_.arena),
                .address = innermost.address,
                .content = std::move(innermost.content)};
}

std::optional<Lvalue> ProgramNames::global(const std::string& name, Modules which) {
  auto [module, namesakes] = globals_named(context_, NameQuery(name), which);
  if (namesakes.empty()) return std::nullopt;
  Variable chosen = one_of(std::move(namesakes), name);
  // The debug info of an alias, or of a thread-local after LTO, leaves its place to the symbol
  // table.
  if (!chosen.symbol.empty()) {
    if (const Symbol* symbol = module->file().symbol_named(chosen.symbol))
      chosen.address = symbol->address;
    if (!chosen.address) chosen.thread_offset = module->file().thread_offset_of(chosen.symbol);
  }
  if (chosen.thread_offset)
    return thread_local_value(chosen, *module,
                              snapshot_ != nullptr ? snapshot_->selected() : std::nullopt);
  if (!chosen.address) return Lvalue{.type = chosen.type, .content = std::move(chosen.content)};
  if (!module->bias)
    fail("'{}' is in {}, and nothing shows where that was loaded.", name, module->image.path);
  return Lvalue{.type = chosen.type, .address = address_in_use(chosen, *module)};
}

// Many units may describe one variable. Several files may also have a static one each.
Variable ProgramNames::one_of(std::vector<Variable> namesakes, const std::string& name) {
  const auto place = [](const Variable& variable) {
    return std::tie(variable.address, variable.thread_offset, variable.content.bytes);
  };
  const auto prefer = [&](const auto& is_better) {
    if (std::ranges::any_of(namesakes, is_better)) std::erase_if(namesakes, std::not_fn(is_better));
  };
  prefer([](const Variable& variable) {
    return !variable.content.bytes.empty() || variable.address || variable.thread_offset;
  });
  prefer([](const Variable& variable) { return variable.address || variable.thread_offset; });
  prefer([](const Variable& variable) { return variable.is_external; });
  std::ranges::stable_sort(namesakes, {}, place);
  namesakes.erase(std::ranges::unique(namesakes, {}, place).begin(), namesakes.end());
  if (namesakes.size() == 1) return std::move(namesakes.front());
  std::vector<std::string> descriptions;
  descriptions.reserve(namesakes.size());
  for (const Variable& variable : namesakes) {
    descriptions.push_back(fmt::format("{}, {}", variable.name, variable.type->name));
    if (const SourceLine& place = variable.declared_at; !place.file.empty())
      descriptions.back() += fmt::format(", {}:{}", place.file, place.line);
  }
  return std::move(namesakes[pick_one(context_, name, "different variable", descriptions)]);
}

// The main program may hold a copy of a library's global, and the library then uses that copy too.
uint64_t ProgramNames::address_in_use(const Variable& global, const Module& module) {
  const Module& main = context_.program.module(0);
  const Symbol* own = &module != &main && global.is_external && main.bias
                          ? module.file().symbol_at(*global.address)
                          : nullptr;
  const Symbol* copy = own != nullptr && own->is_global && own->address == global.address
                           ? main.file().symbol_named(own->name)
                           : nullptr;
  return copy != nullptr && copy->is_global ? copy->address + *main.bias
                                            : *global.address + *module.bias;
}

Lvalue ProgramNames::thread_local_value(const Variable& variable, const Module& module,
                                        const std::optional<Scope>& scope) {
  const Type& type = *variable.type;
  ThreadLocals::Answer block;
  if (scope)
    block = context_.space().thread_locals().block_of(module, snapshot_->thread_of(*scope));
  if (block.start) return {.type = &type, .address = *block.start + *variable.thread_offset};
  if (snapshot_ != nullptr && !block.is_unallocated)
    fail(
        "'{}' is thread-local, and the thread's copy cannot be found: its registers, or the "
        "loader's own data, cannot be read.",
        variable.name);
  if (block.is_unallocated)
    notes_.push_back(fmt::format(
        "Thread {} has not used the thread-locals of {} yet, so this is the value that it would "
        "start with.",
        scope->thread + 1, std::filesystem::path(module.image.path).filename().string()));
  Block first;
  first.bytes.resize(std::min(type.size, module.file().layout().thread_segment.size));
  first.missing.resize(
      module.file().read_initial_thread_data(*variable.thread_offset, first.bytes));
  first.missing.resize(first.bytes.size(), 0xff);
  return {.type = &type, .content = std::move(first)};
}

Lvalue ProgramNames::register_named(const std::string& name) {
  if (snapshot_ == nullptr) context_.need_process("$" + name);
  const Architecture& architecture = *context_.program.architecture();
  const auto found = std::ranges::find_if(architecture.registers, [&](const Register& candidate) {
    return candidate.name == name ||
           (name == "sp" && candidate.number == architecture.stack_pointer) ||
           (name == "fp" && candidate.number == architecture.frame_pointer);
  });
  const bool is_listed = found != architecture.registers.end();
  const bool is_pc = name == "pc" || name == architecture.pc_name;
  if (!is_listed && !is_pc)
    fail<NeedsDebugger>("${} is not a general register, so only a debugger can evaluate it.", name);
  const Target& target = context_.space().memory().target();
  const Type& word = *context_.arena.add({.kind = Kind::kInteger,
                                          .name = "unsigned long",
                                          .target = &target,
                                          .size = target.pointer_size,
                                          .align = target.pointer_size});
  const std::optional<Scope> scope = snapshot_->selected();
  if (!scope) return {.type = &word};
  const Frame frame = snapshot_->frame_of(*scope);
  // Debuggers give the return address for a frame that has made a call.

  const std::optional<uint64_t> value =
      is_pc ? frame.next_pc() : frame.register_value(found->number);
  return value ? lvalue_of_number(word, *value) : Lvalue{.type = &word};
}

std::optional<Lvalue> ProgramNames::static_member(const Type& record, const std::string& name) {
  const Record* facts = record.as_record();
  if (facts == nullptr || !facts->is_cxx()) return std::nullopt;
  std::optional<Lvalue> found =
      global(fmt::format("::{}::{}", record.bare().name, name), Modules::kOwn);
  for (const DirectBase& base : facts->bases) {
    if (!found) found = static_member(*base.type, name);
  }
  return found;
}

}  // namespace padlens
