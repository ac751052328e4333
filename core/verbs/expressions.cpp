#include "verbs/expressions.h"

#include <fmt/format.h>

#include <set>

#include "abi/hierarchy.h"
#include "support/error.h"
#include "value/contents.h"
#include "value/dynamic_type.h"
#include "value/stdlib/containers.h"
#include "value/stdlib/states.h"
#include "verbs/debugger_names.h"
#include "verbs/program_names.h"

namespace padlens {
namespace {

// Whether the vtable of an object shows that it is a base of some other class.
bool is_base_of(const Type& declared, const VtableOwner& owner) {
  // An odd distance means that the names differ in more than default arguments.
  return NameQuery(declared.name).distance(owner.name).value_or(1) % 2 != 0 &&
         (owner.type == nullptr || !same_class(*owner.type, declared));
}

Object object_at(Context& context, const std::string& text, Located at) {
  AddressSpace& space = context.space();
  need_complete(*at.type, text);
  need_readable(context, *at.type, at.address, text);
  const Target& target = *at.type->target;
  const std::optional<uint64_t> vtable =
      is_dynamic(*at.type) ? space.memory().read_word(at.address, target) : std::nullopt;
  const std::optional<VtableOwner> owner =
      vtable ? owner_of_vtable(*vtable, target, space, context.program) : std::nullopt;
  std::vector<std::string> notes;
  if (const Type& declared = at.type->bare(); owner && is_base_of(declared, *owner)) {
    const Type* complete = owner->type;
    if (context.options[option::kTypesFrom] == "lldb" || !context.program.module(0).info)
      complete = find_type(context, owner->name);
    if (complete != nullptr && !context.options[option::kStatic]) {
      notes.push_back(fmt::format("This is its dynamic type; the {} starts at offset {}.",
                                  declared.name, owner->offset));
      at = {complete, at.address - owner->offset};
    } else {
      notes.push_back(fmt::format("It is a base, at offset {}, of a {}{}.", owner->offset,
                                  owner->name,
                                  complete == nullptr ? ", which is not in the debug info" : ""));
      at = as_base_subobject(at, space, context.arena);
    }
  }
  Object object =
      object_in_memory(text, without_qualifiers(users_type(without_qualifiers(*at.type))),
                       at.address, space, context.console);
  object.notes = std::move(notes);
  return object;
}

// An array with no length goes as far as its heap block. Elsewhere nothing tells how far.
const Type& with_a_length(Context& context, const Lvalue& array, const std::string& text) {
  const Type& element = *array.type->bare().element;
  const uint64_t count =
      array.address ? count_to_block_end(element, *array.address, context.space()).value_or(0) : 0;
  if (count != 0) return *context.arena.array_of(element, count);
  context.warn(fmt::format("the length of {} is unknown: use --count N for more than one.", text));
  return element;
}

Object object_of_lvalue(Context& context, const std::string& text, Lvalue value) {
  if (value.type->bare().is_flexible) value.type = &with_a_length(context, value, text);
  need_complete(*value.type, text);
  if (value.address)
    return object_in_memory(text, *value.type, *value.address, context.space(), context.console);
  Object object = object_of_bytes(text, without_qualifiers(*value.type), std::move(value.content));
  object.space = &context.space();
  return object;
}

bool has_array_in_union(const Type& type, std::set<const Record*>& seen) {
  const Record* record = type.innermost().record.get();
  return record != nullptr && seen.insert(record).second &&
         std::ranges::any_of(record->members, [&](const Member& member) {
           return (record->is_union() && member.type->is(Kind::kArray)) ||
                  has_array_in_union(*member.type, seen);
         });
}

// A debugger reads the whole type for the summary of any part, which is not worth its complaints.
void set_summariser(Context& context, Object& object, Summariser summariser) {
  std::set<const Record*> seen;
  if (!context.host.complains_of_arrays_in_unions() || !has_array_in_union(*object.type, seen))
    object.summarise = std::move(summariser);
}

Object object_of_debuggers_value(Context& context, const std::string& text, Value value) {
  Object object = object_of_lvalue(context, text, lvalue_of(context, text, value));
  set_summariser(context, object, std::move(value.summarise));
  return object;
}

Object object_of_path(Context& context, const std::string& text, Names& names) {
  PathEvaluator evaluator(text, names, context.space().memory(), context.arena);
  Lvalue value = evaluator.evaluate(text);
  for (const std::string& warning : evaluator.warnings()) context.warn(warning);
  return object_of_lvalue(context, text, std::move(value));
}

// The debugger evaluates a path itself only once its summary of some part is wanted.
Summariser lazy_summariser(Context& context, const std::string& text) {
  return [&host = context.host, text, may_call = context.options[option::kCall],
          whole = std::make_shared<std::optional<Summariser>>()](std::span<const PathStep> path,
                                                                 uint64_t address) {
    try {
      if (!*whole) whole->emplace() = host.evaluate(text, may_call).summarise;
    } catch (const Error&) {
      whole->emplace();
    }
    return **whole ? (**whole)(path, address) : std::nullopt;
  };
}

// A debugger may refuse a library of another build, and then only say that it lacks the name.
Value debuggers_value(Context& context, const std::string& text) {
  try {
    return context.host.evaluate(text, context.options[option::kCall]);
  } catch (const NeedsCall&) {
    throw;
  } catch (const Error& error) {
    if (context.module_check.missing.empty()) throw;
    fail("{}{}", error.what(), context.note_on_missing_libraries());
  }
}

Object evaluate_in_debugger(Context& context, const std::string& text) {
  const std::optional<VariablePath> path = parse_variable_path(text);
  const bool is_member = path && path->root == VariablePath::Root::kVariable &&
                         !context.host.has_local(path->name) && has_local(context, path->name);
  try {
    if (DebuggerNames names(context); path && (!path->steps.empty() || is_member)) {
      Object object = object_of_path(context, text, names);
      set_summariser(context, object, lazy_summariser(context, text));
      return object;
    }
    // NOLINTBEGIN(bugprone-empty-catch): the debugger knows more, such as macros and operators.
  } catch (const NeedsDebugger&) {
  } catch (const UnknownName&) {
  }
  // NOLINTEND(bugprone-empty-catch)
  return object_of_debuggers_value(context, text, debuggers_value(context, text));
}

// The value itself, also if it is a pointer.
Object evaluate(Context& context, const std::string& text) {
  if (context.host.is_debugger()) return evaluate_in_debugger(context, text);
  ProgramNames names(context);
  Object object = object_of_path(context, text, names);
  object.notes = names.notes();
  return object;
}

// Nothing unless it is a smart pointer whose object can be shown. Its own row then says why not.
std::optional<Located> owned_object(Context& context, const Object& pointer) {
  const std::optional<SmartPointerState> state = smart_pointer_state({pointer.type}, pointer);
  const Type* type = state && state->has_object() ? pointee_of(state->pointer) : nullptr;
  if (type == nullptr || type->innermost().is(Kind::kOpaque) ||
      context.space().memory().read_up_to(state->address, 1).empty())
    return std::nullopt;
  return Located{type, state->address};
}

std::optional<uint64_t> number_in(const Object& object) {
  const auto bits = object.content->number({{}, object.type->bits()}, object.type->target->order);
  return bits ? std::optional(static_cast<uint64_t>(*bits)) : std::nullopt;
}

uint64_t known_number_in(const Object& object) {
  const std::optional<uint64_t> number = number_in(object);
  if (!number)
    fail("the value of '{}' is unavailable: it is optimised out, or its memory cannot be read.",
         object.label);
  return *number;
}

// Null unless `type` points to a record, complete or not.
const Type* record_pointed_to(const Type& type) {
  const Type* pointee = type.bare().pointee ? type.bare().pointee() : nullptr;
  if (pointee == nullptr) return nullptr;
  const bool is_incomplete =
      pointee->is(Kind::kOpaque) && !pointee->bare().is_function && pointee->bare().name != "void";
  return pointee->innermost().record || is_incomplete ? pointee : nullptr;
}

// A sketch tells this without the cost of building the type.
bool is_record_or_pointer(const TypeSketch& sketch) {
  return sketch.kind == Kind::kArray && sketch.inner
             ? sketch.inner->kind != Kind::kPointer && is_record_or_pointer(*sketch.inner)
             : sketch.kind == Kind::kRecord || sketch.kind == Kind::kPointer;
}

}  // namespace

const Type& without_qualifiers(const Type& type) {
  return type.kind == Kind::kAlias && !type.is_typedef && !type.is_atomic
             ? without_qualifiers(*type.element)
             : type;
}

void need_complete(const Type& type, const std::string& text) {
  if (type.innermost().kind == Kind::kOpaque)
    fail("'{}' cannot be laid out: {}.", text, type.innermost().why_opaque);
}

void need_readable(Context& context, const Type& type, uint64_t address, const std::string& text) {
  std::array<uint8_t, 1> byte{};
  if (type.size == 0 || context.space().memory().read(address, byte) == 1 ||
      context.space().place_of(address) != Place::kUnmapped)
    return;
  if (address == 0) {
    fail("'{}' is a null pointer, or goes through one. `{} {}` shows the type.", text,
         context.request.is_from_shell ? "padlens show PROGRAM" : "layout", type.name);
  }
  if (context.is_on_files())
    fail("'{}' leads to {:#x}, for which the file has no contents.", text, address);
  if (address < kSmallestPage)
    fail("'{}' leads to {:#x}, where there is no memory: a null or wild pointer.", text, address);
  if (context.space().process().state != ProcessInfo::State::kCore)
    fail("'{}' leads to {:#x}, where there is no memory: a wild pointer.", text, address);
  fail(
      "'{}' leads to {:#x}, where there is no memory in the core: a wild pointer, a stack that has "
      "overflowed, or memory that the dump left out.",
      text, address);
}

Object object_meant_by(Context& context, Object value) {
  if (const auto owned =
          context.options[option::kStatic] ? std::nullopt : owned_object(context, value)) {
    Object object = object_at(context, value.label, *owned);
    object.notes.insert_range(object.notes.begin(), value.notes);
    return object;
  }
  const Type* pointee = record_pointed_to(*value.type);
  // In a file, most pointers are still to be set. That is no error, so the pointer itself is shown.
  if (pointee != nullptr && context.is_on_files() &&
      (pointee->is(Kind::kOpaque) ||
       context.space().memory().region_at(number_in(value).value_or(0)) == nullptr ||
       number_in(value) == 0))
    pointee = nullptr;
  if (pointee == nullptr && !value.address) return value;
  Object object = object_at(context, value.label,
                            pointee != nullptr ? Located{pointee, known_number_in(value)}
                                               : Located{value.type, *value.address});
  object.notes.insert(object.notes.begin(), value.notes.begin(), value.notes.end());
  set_summariser(context, object, std::move(value.summarise));
  return object;
}

Object object_of_expression(Context& context, const std::string& text) {
  if (!context.is_on_files()) {
    context.need_process(fmt::format("'{}'", text));
    return object_meant_by(context, evaluate(context, text));
  }
  try {
    context.need_debug_info();
    Object object = object_meant_by(context, evaluate(context, text));
    if (!context.program.module(0).file().layout().is_linked) object.address.reset();
    object.notes.insert(
        object.notes.begin(),
        "There is no process, so this is the value in the file, before any code has run.");
    return object;
  } catch (const NeedsDebugger&) {
    fail(
        "'{}' is not a type's name or a path from a global. Any other expression needs a process: "
        "add --core CORE or --pid PID.",
        text);
  }
}

std::optional<Object> record_or_pointer_named(Context& context, const std::string& local) {
  if (context.host.is_debugger()) {
    Value value = context.host.evaluate(local, false);
    return is_record_or_pointer(value.type)
               ? std::optional(object_of_debuggers_value(context, local, std::move(value)))
               : std::nullopt;
  }
  ProgramNames names(context);
  const Type& type = *names.variable(local).type;
  return type.innermost().record || type.is_pointer() ? std::optional(evaluate(context, local))
                                                      : std::nullopt;
}

uint64_t address_of_expression(Context& context, const std::string& text) {
  if (const std::optional<uint64_t> number = parse_number(text)) return *number;
  const Object object = evaluate(context, text);
  if (object.type->is(Kind::kArray) && object.address) return *object.address;
  if (!object.type->is_pointer() && !object.type->is(Kind::kInteger))
    fail("'{}' is a {}, not an address. Try &{}.", text, object.type->name, text);
  return known_number_in(object);
}

}  // namespace padlens
