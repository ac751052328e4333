#include "verbs/census/census.h"

#include "command/verbs.h"
#include "support/error.h"
#include "verbs/census/text.h"
#include "verbs/operands.h"

namespace padlens {
namespace {

// Returns false if a library that may hold much of the program's data cannot be read.
bool note_unread_libraries(Context& context, Population& population) {
  bool is_whole = true;
  const auto note = [&](const std::string& path, std::string_view state) {
    population.problems.push_back(fmt::format(
        "{} is {}, so its globals, its locals and the objects of its types are not counted",
        std::filesystem::path(path).filename().string(), state));
    is_whole &= is_system_library(path);
  };
  for (const std::string& path : context.module_check.missing) note(path, "missing or unreadable");
  for (const Module* module : context.program.mismatched())
    note(module->image.path, "of another build");
  return is_whole;
}

void take_census(Context& context, Population& population) {
  context.need_debug_info();
  if (context.space().regions().empty())
    fail("{} gives no map of this process's memory, which a census needs. Take a core dump of it.",
         context.host.name());
  walk(context.host, context.program, context.space(), context.console, population);
  if (const uint64_t lost = context.space().truncated_bytes(); lost != 0) {
    population.problems.push_back(fmt::format(
        "the core is truncated: {} of memory are missing, and their objects are not counted",
        counted(lost, "byte")));
  }
}

// Of a row of records, only the one that holds the address.
Object element_holding(Context& context, std::string name, const Type* type, uint64_t start,
                       uint64_t address) {
  while (type->is(Kind::kArray) && type->innermost().record) {
    type = type->bare().element;
    const uint64_t index = (address - start) / type->size;
    start += index * type->size;
    if (!name.empty()) name += fmt::format("[{}]", index);
  }
  Object object = object_in_memory(std::move(name), *type, start, context.space(), context.console);
  object.marked_byte = address - start;
  return object;
}

}  // namespace

Object object_holding(Context& context, uint64_t address) {
  context.need_process(fmt::format("The address {:#x}", address));
  const Place place = context.space().place_of(address);
  if (place == Place::kUnmapped) {
    fail("there is no memory at {0:#x}.{1}", address,
         address < 0x10000 ? fmt::format(" After a crash through a null pointer, `layout TYPE "
                                         "--offset {:#x}` names the member.",
                                         address)
                           : "");
  }
  Module* module = context.program.module_at(address);
  for (const Root& root : module != nullptr ? find_globals(*module)
                                            : find_thread_roots(context.host, context.program)) {
    if (!root.address || address - *root.address >= root.type->size) continue;
    Object object = element_holding(context, root.name, root.type, *root.address, address);
    object.notes.push_back(fmt::format("{:#x} is in {}, {}.", address, root.name, root.owner));
    return object;
  }
  Population population;
  if (place != Place::kStack && place != Place::kCode) take_census(context, population);
  for (const Sighting& sighting : population.sightings) {
    const Shape& shape = population.shapes[sighting.shape];
    if (sighting.header == Sighting::kInsideAnother ||
        address - sighting.address >= shape.own_size * sighting.count)
      continue;
    return element_holding(context, "", context.arena.array_of(*shape.type, sighting.count),
                           sighting.address, address);
  }
  fail(
      "no known object holds {0:#x} ({1}): it may be freed, or reached by no typed pointer. "
      "`layout TYPE --at {0:#x}` lays a type over it.",
      address, name_of(place));
}

Answer run_census(Context& context) {
  const Options& options = context.options;
  context.need_process("A census");
  const Type* only =
      context.request.operands.empty() ? nullptr : resolve(context, context.request.text()).type;
  Population population;
  take_census(context, population);
  const Status status = note_unread_libraries(context, population) ? Status::kDone : Status::kError;
  Census census = count_by_type(population);
  const std::vector<uint64_t> instances =
      only != nullptr ? instances_of(population, *only) : std::vector<uint64_t>();
  const std::vector<DirtyHole> holes =
      options.dirty ? audit_holes(population, only, context.space(), context.console)
                    : std::vector<DirtyHole>();
  if (options.json) {
    if (only != nullptr)
      std::erase_if(census.rows,
                    [&](const CensusRow& row) { return !is_same_type(*row.type, *only); });
    Json json = census_json(census, population);
    if (only != nullptr) json["instances"] = instances;
    if (options.dirty) json["dirty"] = dirty_holes_json(holes);
    return {json_text(json), status};
  }
  constexpr size_t kTop = 20;
  const size_t top = options.all ? SIZE_MAX : options.top.value_or(kTop);
  Page page = context.page();
  if (options.dirty) {
    print_dirty_holes(holes, top, page);
  } else if (only != nullptr) {
    print_instances(*only, instances, context.space(), top, page);
  } else {
    print_census(census, top, page);
  }
  print_census_gaps(population, page);
  return {page.finish(), status};
}

}  // namespace padlens
