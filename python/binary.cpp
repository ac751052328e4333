#include "binary.h"

#include "abi/retarget.h"
#include "abi/targets.h"
#include "python_host.h"
#include "support/error.h"
#include "verbs/expressions.h"
#include "verbs/objects.h"
#include "verbs/reorder/reorder.h"
#include "verbs/why/report.h"

namespace padlens {
namespace {

Object object_for(const Type& type, const std::optional<std::string>& data) {
  if (type.innermost().kind == Kind::kOpaque)
    fail("{} cannot be laid out: {}.", type.name, type.innermost().why_opaque);
  if (!data) return {.type = &type};
  if (data->size() != type.size)
    fail("{} takes {}, but the data has {}.", type.name, counted(type.size, "byte"), data->size());
  return object_of_bytes("", type, {{data->begin(), data->end()}});
}

}  // namespace

std::string json_of_object(const Object& object, const ShowOptions& options) {
  CapturingConsole console;
  return json_text(json_of(make_object_report(object, options, console)));
}

std::string table_of_object(const Object& object, const ShowOptions& options) {
  CapturingConsole console;
  Page page(console.style());
  print(make_table(object, options, console), page);
  return page.finish();
}

std::string TypeHandle::json(const std::optional<std::string>& data, bool all) const {
  const auto held = lock();
  return json_of_object(object_for(*type, data), {.all = all});
}

std::string TypeHandle::text(const std::optional<std::string>& data, bool all) const {
  const auto held = lock();
  return table_of_object(object_for(*type, data), {.all = all});
}

std::pair<std::string, uint32_t> TypeHandle::declared_at() const {
  const auto held = lock();
  const SourceLine place = place_of(*type);
  return {printable(place.file), place.line};
}

std::optional<uint64_t> TypeHandle::best_size() const {
  const auto held = lock();
  const std::optional<uint64_t> best = padlens::best_size(*type);
  return best < type->size && best ? padlens::best_size(*type, program->common_prefixes().of(*type))
                                   : best;
}

TypeHandle TypeHandle::moved_to(const std::string& abi, std::optional<uint32_t> pack) const {
  const auto held = lock();
  // The new type may point into the arena of this one.
  auto arenas = made_in;
  TypeArena& arena = *arenas.emplace_back(std::make_shared<TypeArena>());
  return {source, program,
          &retarget(*type, abi.empty() ? *type->target : target_named(abi), pack, arena), name,
          std::move(arenas)};
}

std::string TypeHandle::reorder_json(const std::vector<std::string>& pinned,
                                     bool free_first) const {
  const auto held = lock();
  return json_text(json_of(report_on_order(
      safe_order(*type, {.pinned = pinned, .free_first = free_first},
                 [&]() -> const CommonPrefixes& { return program->common_prefixes(); }),
      type->target->cache_line, *program)));
}

std::string TypeHandle::why_json() const {
  const auto held = lock();
  return json_text(json_of(explain(*type)));
}

std::vector<TypeHandle> Binary::collect(
    const std::function<std::vector<FoundType>(Program&)>& search) const {
  const std::shared_ptr<Program> program = source_->program();
  const auto held = source_->lock(*program);
  CapturingConsole console;
  const ProgressScope reporting(*program, console);
  std::vector<TypeHandle> handles;
  for (const FoundType& found : search(*program))
    handles.push_back({source_, program, found.type, printable(found.name)});
  return handles;
}

std::vector<TypeHandle> Binary::find(const std::string& name) const {
  return collect(
      [&](Program& program) { return program.find_types(NameQuery(name), std::nullopt); });
}

std::vector<TypeHandle> Binary::records() const {
  return collect([](Program& program) { return program.module(0).types().records(nullptr); });
}

std::string Binary::suggestions(const std::string& name) const {
  const std::shared_ptr<Program> program = source_->program();
  const auto held = source_->lock(*program);
  return printable(did_you_mean(NameQuery(name).text(), program->module(0).types().type_names()));
}

ShownValue Binary::value(const std::string& expression, std::optional<uint64_t> thread,
                         std::optional<uint64_t> frame, bool all, bool is_static) const {
  Options options;
  options.edit(option::kStatic) = is_static;
  options.edit(option::kThread) = thread;
  options.edit(option::kFrame) = frame;
  std::string json;
  std::string table;
  std::vector<std::string> warnings = source_->use(options, [&](Context& context) {
    if (thread || frame) context.need_process("A thread or a frame");
    const std::string text(trimmed(expression));
    const std::optional<uint64_t> address = parse_number(text);
    Object object = address ? object_holding(context, *address)
                            : object_behind_address(context, object_of_expression(context, text));
    object.notes.insert_range(object.notes.begin(), context.notes);
    // Both now, as a process will have moved on by the time they are wanted.
    json = json_of_object(object, {.all = all});
    table = table_of_object(object, {.all = all});
  });
  return {std::move(json), std::move(table), std::move(warnings)};
}

}  // namespace padlens
