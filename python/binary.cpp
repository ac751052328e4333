#include "binary.h"

#include <absl/cleanup/cleanup.h>

#include "abi/retarget.h"
#include "abi/targets.h"
#include "output/explain.h"
#include "python_host.h"
#include "support/error.h"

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

std::unique_lock<std::mutex> OpenFile::lock() {
  std::unique_lock held(mutex);
  if (const std::optional<std::string> path = program->overwritten_file())
    fail("{} has changed since it was opened: open it again.", *path);
  return held;
}

std::string TypeHandle::json(const std::optional<std::string>& data, bool all) const {
  const auto lock = file->lock();
  CapturingConsole console;
  const Object object = object_for(*type, data);
  return json_text(show_json(object, member_tree(object, {.all = all}, console)));
}

std::string TypeHandle::text(const std::optional<std::string>& data, bool all) const {
  const auto lock = file->lock();
  CapturingConsole console;
  Page page(console.style());
  const Object object = object_for(*type, data);
  print_table(make_table(object, {.all = all}, console), page);
  return page.finish();
}

std::pair<std::string, uint32_t> TypeHandle::declared_at() const {
  const auto lock = file->lock();
  const SourceLine place = place_of(*type);
  return {printable(place.file), place.line};
}

std::optional<uint64_t> TypeHandle::best_size() const {
  const auto lock = file->lock();
  return padlens::best_size(*type);
}

TypeHandle TypeHandle::moved_to(const std::string& abi, std::optional<uint32_t> pack) const {
  const auto lock = file->lock();
  // The new type may point into the arena of this one.
  auto arenas = made_in;
  TypeArena& arena = *arenas.emplace_back(std::make_shared<TypeArena>());
  return {file, &retarget(*type, abi.empty() ? *type->target : target_named(abi), pack, arena),
          name, std::move(arenas)};
}

std::string TypeHandle::reorder_json(const std::vector<std::string>& pinned,
                                     bool free_first) const {
  const auto lock = file->lock();
  const Reordering result = reorder(*type, {pinned, free_first});
  return json_text(padlens::reorder_json(result, reordered_source(result, *file->program),
                                         type->target->cache_line));
}

std::string TypeHandle::why_json() const {
  const auto lock = file->lock();
  return json_text(padlens::why_json(explain(*type)));
}

Binary::Binary(const std::string& path) : file_(std::make_shared<OpenFile>()) {
  file_->program = std::make_shared<Program>(Program::Settings());
  file_->program->update(FileHost({path}).modules());
  CapturingConsole console;
  file_->program->report_to(&console);
  const absl::Cleanup done = [&] { file_->program->report_to(nullptr); };
  file_->program->module(0).need_types();
}

std::vector<TypeHandle> Binary::collect(
    const std::function<std::vector<FoundType>(Program&)>& search) const {
  const auto lock = file_->lock();
  CapturingConsole console;
  file_->program->report_to(&console);
  const absl::Cleanup done = [&] { file_->program->report_to(nullptr); };
  std::vector<TypeHandle> handles;
  for (const FoundType& found : search(*file_->program))
    handles.push_back({file_, found.type, printable(found.name)});
  return handles;
}

std::vector<TypeHandle> Binary::find(const std::string& name) const {
  return collect(
      [&](Program& program) { return program.find_types(NameQuery(name), std::nullopt); });
}

std::vector<TypeHandle> Binary::records() const {
  return collect([](Program& program) { return program.module(0).info->records(); });
}

std::string Binary::suggestions(const std::string& name) const {
  const auto lock = file_->lock();
  return printable(
      did_you_mean(NameQuery(name).text(), file_->program->module(0).info->type_names()));
}

}  // namespace padlens
