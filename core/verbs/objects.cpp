#include "verbs/objects.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/limits.h"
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

std::optional<Object> find_object(Context& context, uint64_t address, Place place) {
  if (place == Place::kFreed) return std::nullopt;
  Module* module = context.program.module_at(address);
  for (const Root& root : module != nullptr
                              ? find_globals(*module)
                              : find_thread_roots(context.host.stacks(limits::kCensusFrames),
                                                  context.program, context.space())) {
    if (!root.address || address - *root.address >= root.type->size) continue;
    Object object = element_holding(context, root.name, root.type, *root.address, address);
    object.notes.push_back(fmt::format("{:#x} is in {}, {}.", address, root.name, root.owner));
    return object;
  }
  if (place == Place::kStack || place == Place::kCode) return std::nullopt;
  std::optional<Sighting> found;
  const Population population = take_census(context).population;
  for_each_sighting(population, [&](const Sighting& sighting) {
    if (!found && !sighting.is_inside_another && sighting.range().contains(address))
      found = sighting;
  });
  if (!found) return std::nullopt;
  Object object =
      element_holding(context, "", context.arena.array_of(*found->shape->type, found->count),
                      found->address, address);
  if (found->evidence == Evidence::kInferred)
    object.notes.emplace_back(
        "Its type is inferred from its size and its content, as no typed pointer proves it.");
  return object;
}

std::string why_no_object(uint64_t address, Place place) {
  if (place == Place::kFreed)
    return fmt::format("no known object holds {:#x}, as it is in a heap block that was freed",
                       address);
  return fmt::format(
      "no known object holds {:#x} ({}), as no variable or typed pointer leads there", address,
      name_of(place));
}

}  // namespace

Census take_census(Context& context, std::span<const Hint> hints) {
  context.need_process("A census");
  context.need_debug_info();
  Memory& memory = context.space().memory();
  if (memory.regions().empty())
    fail("{} gives no map of this process's memory, which a census needs. Take a core dump of it.",
         context.host.name());
  Census census;
  walk(context.host, context.program, context.space(), context.console, hints, census.population);
  if (const uint64_t lost = memory.source().truncated_bytes(); lost != 0)
    census.population.problems.push_back(fmt::format(
        "the core is truncated: {} of memory are missing, and their objects are not counted",
        counted(lost, "byte")));
  note_unread_libraries(context, census);
  return census;
}

Object object_holding(Context& context, uint64_t address) {
  context.need_process(fmt::format("The address {:#x}", address));
  const Place place = context.space().verdict_on(address).value_or(Place::kMapped);
  if (place == Place::kUnmapped || place == Place::kNull) {
    fail("there is no memory at {0:#x}.{1}", address,
         address < 0x10000 ? fmt::format(" After a crash through a null pointer, `layout TYPE "
                                         "--offset {:#x}` names the member.",
                                         address)
                           : "");
  }
  if (std::optional<Object> object = find_object(context, address, place))
    return std::move(*object);
  fail("{}. `layout TYPE --at {:#x}` lays a type over it.", why_no_object(address, place), address);
}

Object object_behind_address(Context& context, Object value) {
  const Type& type = value.type->bare();
  const bool is_untyped_pointer = type.pointee && type.pointee()->bare().name == "void";
  const bool may_be_address =
      is_untyped_pointer || (type.kind == Kind::kInteger && type.size == type.target->pointer_size);
  if (!may_be_address || !value.content || value.space == nullptr ||
      !value.space->process().is_readable() || context.options[option::kStatic])
    return value;
  const auto address = static_cast<uint64_t>(
      value.content->number({{}, type.bits()}, type.target->order).value_or(0));
  const Place place = context.space().verdict_on(address).value_or(Place::kMapped);
  if (place == Place::kNull || place == Place::kUnmapped || place == Place::kCode ||
      place == Place::kMapped)
    return value;
  std::optional<Object> object = find_object(context, address, place);
  if (!object) {
    value.notes.push_back(fmt::format("As an address: {}.", why_no_object(address, place)));
    return value;
  }
  value.notes.push_back(fmt::format(
      "This is the object at {:#x}, which '{}' holds. --static shows that value itself.", address,
      value.label));
  object->notes.insert_range(object->notes.begin(), value.notes);
  if (object->marked_byte == 0) object->marked_byte.reset();
  return std::move(*object);
}

}  // namespace padlens
