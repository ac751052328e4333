#include "verbs/census/hints.h"

#include <absl/strings/str_replace.h>

#include "support/error.h"
#include "value/graph/sweep.h"
#include "verbs/lookup.h"

namespace padlens {
namespace {

// The holder's name as the report has it, which the user may have spelled with a typedef, with
// `->` or from a global.
std::string holder_of_path(Context& context, const std::string& typed) {
  const std::string path = absl::StrReplaceAll(typed, {{"->", "."}, {"<…>", ""}, {"<~>", ""}});
  size_t dot = path.find('.', path.rfind('>') + 1);
  const auto is_known = [&](const std::string& name) {
    return meaning_of(context.program, NameQuery(name), context.host.pc()) != Meaning::kNothing;
  };
  if (const size_t scope = path.rfind("::");
      dot == std::string::npos && scope != std::string::npos && !is_known(path))
    dot = scope;
  const std::string head(trimmed(std::string_view(path).substr(0, dot)));
  const FoundGlobals globals = globals_named(context, NameQuery(head));
  if (dot == std::string::npos)
    return globals.variables.empty() ? head : globals.variables.front().name;
  const Type* record = find_type(context, head);
  if (record == nullptr && !globals.variables.empty()) record = globals.variables.front().type;
  if (record == nullptr) fail_unknown(context, NameQuery(head));
  if (record->bare().pointee) record = record->bare().pointee();
  const std::string member = absl::StrReplaceAll(path.substr(dot + 1), {{":", ""}, {" ", ""}});
  const std::optional<Member> field =
      record->as_record() != nullptr ? field_at(*record, {member}) : std::nullopt;
  if (!field) fail("--as {}: {} has no member '{}'.", typed, record->name, member);
  Shapes shapes;
  const Shape& shape = shapes.of(*record);
  const uint64_t offset = field->offset.floor_bytes();
  for (const Slot& slot : shape.slots) {
    if (slot.offset - offset < field->type->size) return name_of(slot, shape);
  }
  if (field->type->size == 0) return shape.type->name + "." + member;
  if (field->type->size < record->target->pointer_size)
    fail("--as {}: the member has {}, which is too small for a pointer.", typed,
         counted(field->type->size, "byte"));
  return holder_name(*shape.type, offset);
}

}  // namespace

Hint read_hint(Context& context, std::string_view typed) {
  const size_t equals = typed.find('=');
  const std::string path(trimmed(typed.substr(0, equals)));
  std::string name(equals != std::string_view::npos ? trimmed(typed.substr(equals + 1)) : "");
  if (path.empty() || name.empty())
    fail("--as takes PATH=TYPE, as in --as 'listNode.value=client', and not '{}'.", typed);
  // People also write the type of the pointer, or what the report has in its column of types.
  if (name.ends_with("[]")) name.resize(name.size() - 2);
  if (name == "text") name = "char";
  if (name.ends_with('*'))
    name = std::string(trimmed(std::string_view(name).substr(0, name.size() - 1)));
  const Type* type = find_type(context, name);
  if (type == nullptr) fail_unknown(context, NameQuery(name));
  if (type->size == 0) fail("--as {}: the size of {} is not known.", typed, type->name);
  return {holder_of_path(context, path), type};
}

}  // namespace padlens
