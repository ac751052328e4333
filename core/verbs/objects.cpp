#include "verbs/objects.h"

#include <fmt/format.h>

#include "support/error.h"
#include "value/graph/walker.h"

namespace padlens {
namespace {

void note_unread_libraries(Context& context, Census& census) {
  const auto note = [&](const std::string& path, std::string_view state) {
    census.population.problems.push_back(fmt::format(
        "{} is {}, so its globals, its locals and the objects of its types are not counted",
        std::filesystem::path(path).filename().string(), state));
    census.is_whole &= is_system_path(path);
  };
  for (const std::string& path : context.module_check.missing) note(path, "missing or unreadable");
  for (const Module* module : context.program.mismatched())
    note(module->image.name(), "of another build");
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

Census take_census(Context& context) {
  context.need_process("A census");
  context.need_debug_info();
  Memory& memory = context.space().memory();
  if (memory.regions().empty())
    fail("{} gives no map of this process's memory, which a census needs. Take a core dump of it.",
         context.host.name());
  Census census;
  walk(context.host, context.program, context.space(), context.console, census.population);
  if (const uint64_t lost = memory.source().truncated_bytes(); lost != 0)
    census.population.problems.push_back(fmt::format(
        "the core is truncated: {} of memory are missing, and their objects are not counted",
        counted(lost, "byte")));
  note_unread_libraries(context, census);
  return census;
}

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
  for (const Root& root : module != nullptr
                              ? find_globals(*module)
                              : find_thread_roots(context.host, context.program, context.space())) {
    if (!root.address || address - *root.address >= root.type->size) continue;
    Object object = element_holding(context, root.name, root.type, *root.address, address);
    object.notes.push_back(fmt::format("{:#x} is in {}, {}.", address, root.name, root.owner));
    return object;
  }
  const Population population = place != Place::kStack && place != Place::kCode
                                    ? take_census(context).population
                                    : Population();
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

}  // namespace padlens
