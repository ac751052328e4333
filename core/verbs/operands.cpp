#include "verbs/operands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "abi/retarget.h"
#include "abi/targets.h"
#include "support/error.h"
#include "verbs/expressions.h"
#include "verbs/program_names.h"

namespace padlens {
namespace {

Object object_of_type(const Type& type, const std::string& text) {
  need_complete(type, text);
  return {.type = &type};
}

Object type_of_global(Context& context, const std::string& text,
                      const std::vector<Variable>& globals) {
  std::vector<FoundType> types;
  for (const Variable& global : globals) {
    const auto is_same = [&](const FoundType& known) {
      return known.type->signature == global.type->signature;
    };
    if (std::ranges::none_of(types, is_same)) types.push_back({global.type->name, global.type});
  }
  Object object = object_of_type(without_qualifiers(pick_type(context, text, types)), text);
  object.notes.push_back(fmt::format("There is no process, so this is only the type of {}.", text));
  return object;
}

// The members of an archive, for one, have no addresses.
bool has_value_in_file(Context& context, const Variable& global) {
  return global.thread_offset || !global.content.bytes.empty() ||
         (global.address && context.space().memory().region_at(*global.address) != nullptr);
}

// With a process, a variable hides a type of the same name, as it does in source.
bool names_variable_of_process(Context& context, const std::string& text, const NameQuery& query) {
  if (has_local(context, text)) return true;
  if (context.host.process().state == ProcessInfo::State::kNone) return false;
  Snapshot* snapshot = context.host.snapshot();
  if (snapshot != nullptr && other_scope_of(*snapshot, text, NameUse::kAlone)) return true;
  return meaning_of(context.program, query, context.host.pc()) == Meaning::kGlobal;
}

// A debugger also knows names that the reader does not: those of Mach-O and PE, and macros.
Object object_known_only_to_host(Context& context, const std::string& text,
                                 const NameQuery& query) {
  if (query.is_tagged() || !context.host.process().is_readable()) fail_unknown(context, query);
  try {
    if (context.host.is_debugger()) context.host.evaluate(text, false);
  } catch (const NeedsCall&) {
    if (!context.options[option::kCall]) throw;
  } catch (const Error&) {
    fail_unknown(context, query);  // Our message has the near matches.
  }
  return object_of_expression(context, text);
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

void add_matches(Context& context, const std::string& text, std::vector<Object>& objects) {
  const NameQuery glob(text);
  std::vector<FoundType> found = types_named(context, glob);
  std::ranges::stable_sort(found, {}, &FoundType::name);
  for (const FoundType& match : found) objects.push_back({.type = match.type});
  if (!found.empty()) return;
  // `*head` and `table[2]` are globs too.
  const std::optional<VariablePath> path = parse_variable_path(text);
  if (!path || (path->root == VariablePath::Root::kVariable &&
                globals_named(context, NameQuery(path->name)).variables.empty()))
    fail_unknown(context, glob);
  objects.push_back(object_of_expression(context, text));
}

}  // namespace

bool is_variable(Context& context, const std::string& name) {
  return has_local(context, name) ||
         meaning_of(context.program, NameQuery(name), context.host.pc()) == Meaning::kGlobal;
}

Object resolve(Context& context, const std::string& typed, Want want) {
  const std::string text(trimmed(typed));
  if (text.empty())
    fail("name a type{}. See --help.", context.is_on_files() ? "" : " or a variable");
  // With a core of another program, the name might be found in one of that program's libraries.
  if (context.host.snapshot() != nullptr) context.need_process(fmt::format("'{}'", text));
  const NameQuery query(text);
  // Rust has types named &str, &[u8] and (u8, u32).
  if (const Type* type = context.is_on_files() && (text.starts_with('&') || text.starts_with('('))
                             ? find_type(context, text)
                             : nullptr)
    return object_of_type(*type, text);
  if (!query.could_be_type() ||
      (!query.is_tagged() && names_variable_of_process(context, text, query)))
    return object_of_expression(context, text);
  if (const Type* type = find_type(context, text)) return object_of_type(*type, text);
  const std::vector<Variable> globals =
      query.is_tagged() ? std::vector<Variable>() : globals_named(context, query).variables;
  if (globals.empty()) return object_known_only_to_host(context, text, query);
  const auto has_value = [&](const Variable& global) { return has_value_in_file(context, global); };
  if (want == Want::kValue && context.is_on_files() && std::ranges::any_of(globals, has_value))
    return object_of_expression(context, text);
  return type_of_global(context, text, globals);
}

std::vector<Object> resolve_operands(Context& context, const std::vector<std::string>& words,
                                     Want want) {
  const bool is_typed_line = context.host.is_debugger() && !context.request.is_from_shell;
  if (is_typed_line || words.empty())
    return {resolve(context, fmt::format("{}", fmt::join(words, " ")), want)};
  std::vector<Object> objects;
  for (const std::string& text : join_type_words(words)) {
    if (context.takes_globs() && NameQuery(text).is_glob()) {
      add_matches(context, text, objects);
    } else {
      objects.push_back(resolve(context, text, want));
    }
  }
  return objects;
}

std::vector<const Type*> records_of_operands(Context& context) {
  std::vector<const Type*> records;
  for (const Object& object : resolve_operands(context, context.request.operands, Want::kType)) {
    const Type* type = object.type;
    while (type->is(Kind::kArray)) type = type->bare().element;
    records.push_back(type);
  }
  return records;
}

bool has_list_of_types(Context& context, size_t count) {
  return count > 1 || (context.takes_globs() && NameQuery(context.request.text()).is_glob());
}

std::string json_for_operands(Context& context, std::vector<Json> reports) {
  const bool is_list =
      reports.size() > 1 || (has_list_of_types(context, 1) && !reports.front().contains("address"));
  return is_list ? json_text({{"types", std::move(reports)}}) : json_text(reports.front());
}

const Type& with_what_if(Context& context, const Type& type) {
  const std::string& abi = context.options[option::kAbi];
  const std::optional<uint64_t> pack = context.options[option::kPack];
  if (abi.empty() && !pack) return type;
  return retarget(type, abi.empty() ? *type.target : target_named(abi), pack, context.arena);
}

}  // namespace padlens
