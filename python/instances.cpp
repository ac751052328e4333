#include "instances.h"

#include "support/error.h"
#include "value/graph/instances.h"
#include "value/value_text.h"
#include "verbs/lookup.h"
#include "verbs/objects.h"

namespace padlens {
namespace {

Part part_at(const Type& type, const std::vector<uint64_t>& path) {
  Part part{&type};
  for (const uint64_t place : path) {
    for_each_part(Part(part), {.first_element = place, .element_count = 1}, [&](const Part& inner) {
      if (inner.index == place) part = inner;
    });
  }
  return part;
}

}  // namespace

InstanceList::InstanceList(std::shared_ptr<OpenProgram> source, const std::string& type_name,
                           const std::optional<TypeHandle>& type) {
  warnings_ = source->use({}, [&](Context& context) {
    context.need_process("An instance");
    if (type && type->source != source) fail("the type {} is of another Binary.", type->name);
    const Type* wanted = type ? type->type : find_type(context, type_name);
    if (wanted == nullptr) fail_unknown(context, NameQuery(type_name));
    if (wanted->as_record() == nullptr)
      fail("{} is not a struct, a class or a union, so a census does not list its instances.",
           wanted->name);
    type_ = type ? *type
                 : TypeHandle{.source = source,
                              .program = context.host.snapshot()->program(),
                              .type = wanted,
                              .name = printable(wanted->name)};
    const Census census = take_census(context);
    for (const std::string& problem : census.population.problems) context.warn(problem + ".");
    addresses_ = instances_of(census.population, *wanted);
    copy_bytes(context);
  });
  type_.source = std::move(source);
}

void InstanceList::copy_bytes(Context& context) {
  const uint64_t size = type_.type->size;
  Memory& memory = context.space().memory();
  bytes_.reserve(addresses_.size() * size);
  for (size_t index = 0; index < addresses_.size(); ++index) {
    if (index % 4096 == 0) context.console.step("Reading instances", index, addresses_.size());
    const ByteView whole = memory.bytes(addresses_[index], size);
    bytes_.append_range(whole);
    if (whole.size() == size) continue;
    Block partial;
    memory.read_block(addresses_[index], size, partial);
    bytes_.append_range(partial.bytes);
    missing_[index] = std::move(partial.missing);
  }
}

Object InstanceList::object(size_t index, Context& context) const {
  const Type& type = *type_.type;
  const uint64_t address = addresses_.at(index);
  const ByteView bytes = ByteView(bytes_).subspan(index * type.size, type.size);
  const auto missing = missing_.find(index);
  Object instance = object_of_bytes(
      "", type,
      {{bytes.begin(), bytes.end()}, missing != missing_.end() ? missing->second : Mask()});
  instance.address = address;
  instance.space = &context.space();
  return instance;
}

std::vector<std::optional<std::string>> InstanceList::values(const std::vector<uint64_t>& path,
                                                             size_t first, size_t count) const {
  std::vector<std::optional<std::string>> texts;
  type_.source->use({}, [&](Context& context) {
    const Part part = part_at(*type_.type, path);
    for (size_t index = first; index < addresses_.size() && index - first < count; ++index) {
      const Object instance = object(index, context);
      texts.push_back(ValueText(instance).of(*part.type, part.range()).transform(printable));
    }
  });
  return texts;
}

std::string InstanceList::json(size_t index) const {
  std::string text;
  type_.source->use({},
                    [&](Context& context) { text = json_of_object(object(index, context), {}); });
  return text;
}

std::string InstanceList::text(size_t index) const {
  std::string text;
  type_.source->use({},
                    [&](Context& context) { text = table_of_object(object(index, context), {}); });
  return text;
}

}  // namespace padlens
