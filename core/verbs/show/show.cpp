#include "command/verbs.h"
#include "model/holders.h"
#include "output/html.h"
#include "support/error.h"
#include "verbs/census/census.h"
#include "verbs/leaks/watch.h"
#include "verbs/operands.h"
#include "verbs/show/overlay.h"

namespace padlens {
namespace {

Answer show_frame(Context& context) {
  context.need_process("The frame");
  std::vector<FrameRecord> records;
  for (const std::string& name : context.host.local_names()) {
    try {
      Value value = context.host.evaluate(name, false);
      const TypeSketch* core = &value.type;
      if (core->kind == Kind::kPointer && core->inner) core = core->inner.get();
      while (core->kind == Kind::kArray && core->inner) core = core->inner.get();
      if (core->kind != Kind::kRecord) continue;
      const std::string label = value.type.kind == Kind::kPointer ? "*" + name : name;
      const Object object = object_of_value(context, std::move(value), name);
      Coverage coverage;
      records.push_back(
          {label, object.type, tally_padding(object, {{}, object.type->bits()}, coverage)});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a pointer that is not set yet has no
                              // record.
    }
  }
  if (records.empty() && context.host.local_names().empty() && context.program.module(0).info)
    context.need_debug_info();
  if (context.options.json) return {json_text(frame_json(records))};
  Page page = context.page();
  print_frame(records, page);
  return {page.finish()};
}

void mark_offset(Object& object, uint64_t offset) {
  if (offset >= object.type->size) {
    fail("offset {0} ({0:#x}) is outside {1}, which has {2}.", offset, object.type->name,
         counted(object.type->size, "byte"));
  }
  object.marked_byte = offset;
}

Json object_json(Context& context, const Object& object) {
  Json json = show_json(object, member_tree(object, context.show_options(), context.console));
  if (object.marked_byte) json["at_offset"] = paths_at_byte(*object.type, *object.marked_byte);
  return json;
}

Answer present(Context& context, const std::vector<Object>& objects) {
  const Options& options = context.options;
  if (options.json) {
    std::vector<Json> reports;
    reports.reserve(objects.size());
    for (const Object& object : objects) reports.push_back(object_json(context, object));
    return {json_for_operands(context, std::move(reports))};
  }
  std::vector<Table> tables;
  tables.reserve(objects.size());
  for (const Object& object : objects)
    tables.push_back(make_table(object, context.show_options(), context.console));
  if (options.html) return {tables_html(tables, context.request.text())};
  Page page = context.page();
  for (const Table& table : tables) {
    if (&table != tables.data()) page.blank_line();
    options.grid ? print_grid(table, page) : print_table(table, page);
  }
  return {page.finish()};
}

// As with `frame var`, "var" is only a word unless a variable has that name.
std::vector<std::string> without_var_word(Context& context) {
  std::vector<std::string> words = context.request.operands;
  if (!context.host.is_debugger() || words.empty() || words[0] != "var" ||
      context.request.before_dashes == 0)
    return words;
  const bool names_another = words.size() > 1 && (is_identifier_char(words[1][0]) ||
                                                  (words[1][0] == '*' && words[1].size() > 1));
  if (names_another || !is_variable(context, "var")) words.erase(words.begin());
  return words;
}

}  // namespace

Answer run_show(Context& context) {
  const std::vector<std::string> words = without_var_word(context);
  if (words.empty() && context.host.is_debugger()) return show_frame(context);
  const std::optional<uint64_t> address = words.size() == 1 ? parse_number(words[0]) : std::nullopt;
  std::vector<Object> objects =
      address ? std::vector{object_holding(context, *address)} : resolve_operands(context, words);
  for (Object& object : objects) {
    apply_overlay(context, object);
    if (const auto& watch = context.session.leak_watch();
        watch && object.address &&
        context.space().process().state == ProcessInfo::State::kStopped) {
      constexpr size_t kFrames = 64;
      object.never_written = [watch, stacks = context.host.stacks(kFrames)](const Object& shown) {
        return watch->never_written(shown, stacks);
      };
    }
    if (context.options.offset) mark_offset(object, *context.options.offset);
    if (object.marked_byte)
      object.notes.insert(object.notes.begin(), describe_byte(*object.type, *object.marked_byte));
  }
  return present(context, objects);
}

}  // namespace padlens
