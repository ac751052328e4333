#include "verbs/show/show.h"

#include "model/holders.h"
#include "support/error.h"
#include "verbs/expressions.h"
#include "verbs/objects.h"
#include "verbs/operands.h"
#include "verbs/show/definedness.h"
#include "verbs/show/frame.h"
#include "verbs/show/overlay.h"
#include "verbs/show/references.h"

namespace padlens {
namespace {

constexpr Flag kGrid{{.name = "--grid", .help = "Draw a hex dump with a legend"}};
constexpr Flag kRefs{{.name = "--refs", .help = "List what points to the object"}};
constexpr NumberOption kDepth{
    {.name = "--depth", .value = "N", .help = "Stop at this nesting; 1 is the direct members"}};
constexpr NumberOption kOffset{
    {.name = "--offset", .value = "N", .help = "Name and mark the member at this byte"}};

// As with `frame var`, "var" is only a word unless a variable has that name.
std::vector<std::string> without_var_word(Context& context) {
  std::vector<std::string> words = context.request.operands;
  if (context.is_on_files() || words.empty() || words[0] != "var" ||
      context.request.before_dashes == 0)
    return words;
  const bool names_another = words.size() > 1 && (is_identifier_char(words[1][0]) ||
                                                  (words[1][0] == '*' && words[1].size() > 1));
  if (names_another || !is_variable(context, "var")) words.erase(words.begin());
  return words;
}

void mark_offset(Object& object, std::optional<uint64_t> offset) {
  if (offset && *offset >= object.type->size)
    fail("offset {0} ({0:#x}) is outside {1}, which has {2}.", *offset, object.type->name,
         counted(object.type->size, "byte"));
  if (offset) object.marked_byte = offset;
  if (object.marked_byte)
    object.notes.insert(object.notes.begin(), describe_byte(*object.type, *object.marked_byte));
}

ShowOptions show_options(const Options& options) {
  ShowOptions wanted{.all = options[option::kAll],
                     .cache_line = options[option::kCacheLine],
                     .top = options[option::kTop],
                     .is_for_drawing = options[kGrid] || options[option::kHtml],
                     .lists_every_hole = options[option::kHtml]};
  if (const auto depth = options[kDepth])
    wanted.depth = std::clamp<uint64_t>(*depth, 1, UINT32_MAX);
  return wanted;
}

std::optional<References> references_to(Context& context, const Object& object) {
  if (!context.options[kRefs]) return std::nullopt;
  context.need_process("--refs");
  if (!object.address)
    fail("--refs needs an object in memory, and '{}' is {}.", context.request.text(),
         object.content ? "a value with no address" : "a type");
  constexpr size_t kListed = 20;
  return References{
      find_references(
          context, {*object.address, *object.address + std::max<uint64_t>(object.type->size, 1)}),
      context.most_listed(kListed)};
}

Answer answer_as_json(Context& context, const std::vector<Object>& objects) {
  std::vector<Json> reports;
  for (const Object& object : objects) {
    ObjectReport report =
        make_object_report(object, show_options(context.options), context.console);
    report.references = references_to(context, object);
    reports.push_back(json_of(report));
  }
  context.release_process();
  return {json_for_operands(context, std::move(reports))};
}

Answer answer_as_tables(Context& context, const std::vector<Object>& objects) {
  std::vector<Table> tables;
  tables.reserve(objects.size());
  for (const Object& object : objects) {
    tables.push_back(make_table(object, show_options(context.options), context.console));
    tables.back().references = references_to(context, object);
  }
  context.release_process();
  if (context.options[option::kHtml]) {
    WebPage page(context.request.text());
    for (const Table& table : tables) page.add(draw_table(context, table, false));
    return {page.text()};
  }
  Page page = context.page();
  for (const Table& table : tables) {
    if (&table != tables.data()) page.blank_line();
    context.options[kGrid] ? print_grid(table, page) : print(table, page);
  }
  return {page.finish()};
}

Answer run(Context& context) {
  const std::vector<std::string> words = without_var_word(context);
  if (words.empty() && !context.is_on_files()) return context.answer(survey_frame(context));
  const std::optional<uint64_t> address = words.size() == 1 ? parse_number(words[0]) : std::nullopt;
  std::vector<Object> objects = address ? std::vector{object_holding(context, *address)}
                                        : resolve_operands(context, words, Want::kValue);
  for (Object& object : objects) {
    if (!has_overlay(context.options) && !context.options[kOffset])
      object = object_behind_address(context, std::move(object));
    apply_overlay(context, object);
    object.notes.insert_range(object.notes.begin(), std::exchange(context.notes, {}));
    find_definedness(context, object);
    mark_offset(object, context.options[kOffset]);
  }
  return context.options[option::kJson] ? answer_as_json(context, objects)
                                        : answer_as_tables(context, objects);
}

}  // namespace

Verb show_verb() {
  return {.name = "show",
          .summary = "Every member, value and hole of an object or a type",
          .operands = "[EXPR | TYPE | ADDRESS]",
          .shell_operands = "PROGRAM TYPE... | PROGRAM GLOBAL | PROGRAM --core CORE EXPR",
          .options = {kGrid, kDepth, option::kAll, option::kTop, kRefs, kAt, kData, kCount, kOffset,
                      option::kAbi, option::kPack, option::kCacheLine, option::kStatic,
                      option::kCall, option::kPick, option::kTypesFrom, option::kHtml},
          .run = run};
}

}  // namespace padlens
