#include "verbs/operands.h"

#include <fmt/format.h>

#include "abi/hierarchy.h"
#include "abi/retarget.h"
#include "abi/targets.h"
#include "support/error.h"
#include "value/dynamic_type.h"
#include "value/variable_path.h"
#include "verbs/value_type.h"

namespace padlens {
namespace {

const Type& without_qualifiers(const Type& type) {
  return type.kind == Kind::kAlias && !type.is_typedef && !type.is_atomic
             ? without_qualifiers(*type.element)
             : type;
}

void need_complete(const Type& type, const std::string& text) {
  if (type.innermost().kind == Kind::kOpaque)
    fail("'{}' cannot be laid out: {}.", text, type.innermost().why_opaque);
}

std::vector<FoundType> types_named(Context& context, const NameQuery& query) {
  if (context.options.types_from == "lldb" && context.host.name() != "LLDB")
    fail("--types-from lldb works only in LLDB.");
  std::vector<FoundType> found;
  if (context.options.types_from != "lldb")
    found = context.program.find_types(query, context.host.pc());
  if (!found.empty() || context.options.types_from == "dwarf" || query.is_glob()) return found;
  for (const Type* type : context.host.native_types(query.text()))
    found.push_back({type->name, type});
  if (!found.empty()) context.distrust_debugger_if_mismatched(std::nullopt);
  return found;
}

const Type& choose(Context& context, const std::string& text, const std::vector<FoundType>& found) {
  const uint64_t pick = context.options.pick.value_or(found.size() == 1 ? 1 : 0);
  if (pick >= 1 && pick <= found.size()) return *found[pick - 1].type;
  constexpr size_t kListed = 20;
  std::string list;
  for (size_t i = 0; i < std::min(found.size(), kListed); ++i) {
    const SourceLine place = place_of(*found[i].type);
    list += fmt::format("\n  {:>2}  {}, {}", i + 1, printable(found[i].name),
                        counted(found[i].type->size, "byte"));
    if (!place.file.empty()) list += fmt::format(", {}:{}", printable(place.file), place.line);
  }
  fail("'{}' names {}. Give more of the name, or add --pick N:{}{}", text,
       counted(found.size(), "different type"), list, found.size() > kListed ? "\n  ..." : "");
}

std::vector<Variable> globals_named(Context& context, const NameQuery& query,
                                    bool unless_type_is_nearer) {
  std::vector<Variable> found;
  const std::optional<uint64_t> pc = context.host.pc();
  context.program.search(pc, [&](Module& module) {
    found = module.info->find_globals(query, module.file_address(pc));
    return !found.empty() || (unless_type_is_nearer &&
                              !module.info->find_types(query, module.file_address(pc)).empty());
  });
  return found;
}

[[noreturn]] void fail_unknown(Context& context, const NameQuery& query) {
  const bool has_native_source = context.host.name() == "LLDB" &&
                                 context.program.module_count() > 0 &&
                                 !context.program.module(0).info;
  if (!has_native_source) context.need_debug_info();
  std::vector<std::string> names = context.host.local_names();
  if (const Module& main = context.program.module(0); main.info) {
    for (const std::vector<std::string>& list :
         {main.info->type_names(), main.info->variable_names()}) {
      for (const std::string& name : list)
        names.emplace_back(query.text() == query.leaf() ? leaf_name(name) : name);
    }
  }
  std::string advice = did_you_mean(query.text(), names);
  const ProcessInfo::State state = context.host.process().state;
  if (state == ProcessInfo::State::kRunning || state == ProcessInfo::State::kExited) {
    advice += fmt::format(" The process {}, so it has no locals.",
                          state == ProcessInfo::State::kRunning ? "is running" : "has exited");
  }
  for (const std::string& warning : context.program.warnings()) advice += " Note that " + warning;
  if (advice.empty())
    advice = " Code must be built with -g, and a type that it never uses is left out.";
  fail<UnknownName>("no {} {} '{}'.{}",
                    query.is_tagged() || !context.host.is_debugger() ? "type" : "variable or type",
                    query.is_glob() ? "matches" : "is named", query.text(), advice);
}

Object object_of_type(const Type& type, const std::string& text) {
  need_complete(type, text);
  return {.type = &type};
}

Object object_at(Context& context, const std::string& text, Located at) {
  AddressSpace& space = context.space();
  need_complete(*at.type, text);
  need_readable(context, *at.type, at.address, text);
  const Target& target = *at.type->target;
  const std::optional<uint64_t> vtable =
      is_dynamic(*at.type) ? space.read_word(at.address, target) : std::nullopt;
  const std::optional<VtableOwner> owner =
      vtable ? owner_of_vtable(*vtable, target, space, context.program) : std::nullopt;
  std::vector<std::string> notes;
  const Type& declared = at.type->bare();
  if (owner && NameQuery(declared.name).distance(owner->name).value_or(1) % 2 != 0 &&
      (owner->type == nullptr || !same_class(*owner->type, declared))) {
    const Type* complete = owner->type;
    if (context.options.types_from == "lldb" || !context.program.module(0).info)
      complete = find_type(context, owner->name);
    if (complete != nullptr && !context.options.static_type) {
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
      object_in_memory(text, without_qualifiers(*at.type), at.address, space, context.console);
  object.notes = std::move(notes);
  return object;
}

Object raw_object(Context& context, Value& value, const std::string& text) {
  const auto [type, optimised_out] = type_of_value(context, value, text);
  need_complete(*type, text);
  if (value.address)
    return object_in_memory(text, *type, *value.address, context.space(), context.console);
  Block block{std::move(value.bytes), std::move(value.missing)};
  block.missing.resize(block.bytes.size(), value.may_hide_missing && !optimised_out ? 0xff : 0);
  for (const BitRange range : optimised_out.value_or(std::vector<BitRange>()))
    set_bits(block.missing, 0, range, type->target->order);
  Object object = object_of_bytes(text, without_qualifiers(*type), std::move(block));
  object.space = &context.space();
  return object;
}

Value evaluate(Context& context, const std::string& text) {
  return context.host.evaluate(text, context.options.call);
}

uint64_t number_in(const Object& object) {
  const auto bits = object.content->number({{}, object.type->bits()}, object.type->target->order);
  if (!bits)
    fail("the value of '{}' is unavailable: it is optimised out, or its memory cannot be read.",
         object.label);
  return static_cast<uint64_t>(*bits);
}

Object resolve_expression(Context& context, const std::string& text) {
  if (context.host.is_debugger()) context.need_process(fmt::format("'{}'", text));
  return object_of_value(context, evaluate(context, text), text);
}

// "struct Foo" and "map<int, int>" arrive as several words when they are not quoted.
std::vector<std::string> join_type_words(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const bool is_open = !names.empty() && (NameQuery(names.back() + " x").is_tagged() &&
                                            !NameQuery(names.back()).is_tagged());
    if (is_open || (!names.empty() && std::ranges::count(names.back(), '<') >
                                          std::ranges::count(names.back(), '>'))) {
      names.back() += " " + word;
    } else {
      names.push_back(word);
    }
  }
  return names;
}

}  // namespace

void need_readable(Context& context, const Type& type, uint64_t address, const std::string& text) {
  constexpr uint64_t kNullPage = 4096;
  std::array<uint8_t, 1> byte{};
  if (type.size == 0 || context.space().read(address, byte) == 1 ||
      context.space().place_of(address) != Place::kUnmapped)
    return;
  if (address == 0)
    fail("'{}' is a null pointer, or goes through one. `layout {}` shows the type.", text,
         type.name);
  fail("'{}' leads to {:#x}, where there is no memory{}: a {} pointer.", text, address,
       context.space().process().state == ProcessInfo::State::kCore ? " in the core" : "",
       address < kNullPage ? "null or wild" : "wild");
}

const Type* find_type(Context& context, const std::string& name) {
  const std::vector<FoundType> found = types_named(context, NameQuery(name));
  return found.empty() ? nullptr : &choose(context, name, found);
}

bool is_variable(Context& context, const std::string& name) {
  return context.host.has_local(name) || !globals_named(context, NameQuery(name), true).empty();
}

Object object_of_value(Context& context, Value value, const std::string& expression) {
  Object object = raw_object(context, value, expression);
  const Type& type = object.type->bare();
  const Type* pointee = type.pointee ? type.pointee() : nullptr;
  const bool is_incomplete = pointee != nullptr && pointee->is(Kind::kOpaque) &&
                             !pointee->bare().is_function && pointee->bare().name != "void";
  if (pointee != nullptr && (pointee->innermost().record || is_incomplete)) {
    object = object_at(context, expression, {pointee, number_in(object)});
  } else if (object.address) {
    object = object_at(context, expression, {object.type, *object.address});
  }
  object.summarise = std::move(value.summarise);
  return object;
}

Object resolve(Context& context, const std::string& typed) {
  const std::string text(trimmed(typed));
  if (text.empty())
    fail("name a type{}. See --help.", context.host.is_debugger() ? " or a variable" : "");
  const NameQuery query(text);
  if (!query.could_be_type() || (!query.is_tagged() && context.host.has_local(text)))
    return resolve_expression(context, text);
  const bool has_process = context.host.process().state != ProcessInfo::State::kNone;
  const bool may_be_global = !query.is_tagged();
  if (may_be_global && has_process && !globals_named(context, query, true).empty())
    return resolve_expression(context, text);
  if (const Type* type = find_type(context, text)) return object_of_type(*type, text);
  if (const std::vector<Variable> globals =
          may_be_global ? globals_named(context, query, false) : std::vector<Variable>();
      !globals.empty()) {
    std::vector<FoundType> types;
    for (const Variable& global : globals) {
      const auto is_same = [&](const FoundType& known) {
        return known.type->signature == global.type->signature;
      };
      if (std::ranges::none_of(types, is_same)) types.push_back({global.type->name, global.type});
    }
    Object object = object_of_type(without_qualifiers(choose(context, text, types)), text);
    object.notes.push_back(
        fmt::format("There is no process, so this is only the type of {}.", text));
    return object;
  }
  // The debugger also knows names that the reader does not: those of Mach-O and PE, and macros.
  std::optional<Value> value;
  try {
    if (may_be_global && context.host.process().is_readable()) value = evaluate(context, text);
  } catch (const NeedsCall&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): ours has the near matches.
  }
  if (!value) fail_unknown(context, query);
  return object_of_value(context, std::move(*value), text);
}

std::string json_for_operands(Context& context, std::vector<Json> reports) {
  const bool is_list = reports.size() > 1 ||
                       (!context.host.is_debugger() && NameQuery(context.request.text()).is_glob());
  return json_text(is_list ? Json{{"types", std::move(reports)}} : std::move(reports.front()));
}

std::vector<Object> resolve_operands(Context& context, const std::vector<std::string>& words) {
  std::vector<Object> objects;
  const bool is_typed_line = context.host.is_debugger() && context.options.core.empty();
  for (const std::string& text : is_typed_line
                                     ? std::vector{fmt::format("{}", fmt::join(words, " "))}
                                     : join_type_words(words)) {
    const NameQuery query(text);
    if (!query.is_glob() || context.host.is_debugger()) {
      objects.push_back(resolve(context, text));
      continue;
    }
    std::vector<FoundType> found = types_named(context, query);
    if (found.empty()) fail_unknown(context, query);
    std::ranges::stable_sort(found, {}, &FoundType::name);
    for (const FoundType& match : found) objects.push_back({.type = match.type});
  }
  if (objects.empty()) resolve(context, "");
  return objects;
}

uint64_t resolve_address(Context& context, const std::string& text) {
  if (const std::optional<uint64_t> number = parse_number(text)) return *number;
  Value value = evaluate(context, text);
  const Object object = raw_object(context, value, text);
  if (object.type->is(Kind::kArray) && object.address) return *object.address;
  if (!object.type->is_pointer() && !object.type->is(Kind::kInteger))
    fail("'{}' is a {}, not an address. Try &{}.", text, object.type->name, text);
  return number_in(object);
}

const Type& with_what_if(Context& context, const Type& type) {
  const Options& options = context.options;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): types live in arenas.
  if (options.abi.empty() && !options.pack) return type;
  const Target& target = options.abi.empty() ? *type.target : target_named(options.abi);
  return retarget(type, target, options.pack, context.arena);
}

}  // namespace padlens
