#include "value/contents.h"

#include <fmt/core.h>

#include "support/limits.h"
#include "value/residue.h"
#include "value/stdlib/elements.h"
#include "value/value_text.h"

namespace padlens {
namespace {

std::optional<OuterElements> flexible_elements(const Object& object, TypeArena& arena,
                                               Progress& progress) {
  const std::optional<Member> member = flexible_member(*object.type);
  if (!member) return std::nullopt;
  const Type& element = *member->type->bare().element;
  const uint64_t start = *object.address + member->offset.floor_bytes();
  const uint64_t count = count_to_block_end(element, start, *object.space).value_or(0);
  if (count == 0) return std::nullopt;
  return OuterElements{.size = {&element, count, count},
                       .array = object_in_memory(member->name, *arena.array_of(element, count),
                                                 start, *object.space, progress),
                       .flexible = member};
}

}  // namespace

std::optional<uint64_t> count_to_block_end(const Type& element, uint64_t address,
                                           AddressSpace& space) {
  // The byte before, as a block that ends at `address` is the object's own.
  const std::optional<AddressRange> block =
      element.size != 0 ? space.block_at(address - 1) : std::nullopt;
  return block.transform([&](AddressRange found) { return (found.end - address) / element.size; });
}

std::optional<OuterElements> outer_elements(const Object& object, TypeArena& arena,
                                            Progress& progress) {
  if (!object.address || object.space == nullptr) return std::nullopt;
  AddressSpace& space = *object.space;
  const std::optional<Elements> elements =
      read_elements(*object.type, *object.address, space.memory());
  if (!elements) return flexible_elements(object, arena, progress);
  uint64_t size = 0;
  for (const AddressRange run : elements->runs) size += run.size();
  if (elements->are_bits || size + elements->spare.size() == 0 ||
      size + elements->spare.size() > limits::kValueBytes)
    return std::nullopt;

  const Type& type = *arena.array_of(*elements->type, size / elements->type->size);
  const bool is_one_piece = !elements->are_nodes && elements->runs.size() <= 1;
  OuterElements outer{
      .size = *elements,
      .array = is_one_piece
                   ? object_in_memory(
                         "", type, size != 0 ? elements->runs.front().begin : elements->spare.begin,
                         space, progress)
                   : object_in_pieces(type, elements->runs, space, progress),
      .has_keys = library_kind(*object.type) == LibraryKind::kMap};
  if (elements->spare.size() != 0) {
    const Type& byte = *arena.add(
        {.kind = Kind::kInteger, .name = "unsigned char", .target = type.target, .size = 1});
    outer.spare = object_in_memory("", *arena.array_of(byte, elements->spare.size()),
                                   elements->spare.begin, space, progress);
  }
  return outer;
}

std::string element_label(const Part& element, const Object& array, bool has_keys) {
  // A longer key would push the other columns aside, and stands in the row below anyway.
  constexpr size_t kLongestKey = 24;
  const std::optional<Member> key = has_keys ? find_field(*element.type, "first") : std::nullopt;
  const std::string text =
      key ? ValueText(array).of(*key->type, {element.offset + key->offset, key->size}).value_or("")
          : "";
  if (!has_keys) return fmt::format("[{}]", element.index);
  return text.empty() || text.size() > kLongestKey ? fmt::format("#{}", element.index)
                                                   : "[" + text + "]";
}

}  // namespace padlens
