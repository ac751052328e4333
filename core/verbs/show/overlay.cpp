#include "verbs/show/overlay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.h"
#include "verbs/expressions.h"
#include "verbs/operands.h"

namespace padlens {
namespace {

const Type& repeated(Context& context, const Type& type, uint64_t count) {
  return count == 1 ? type : *context.arena.array_of(type, count);
}

std::string records_with_dirty_padding(const Object& object, const Type& record, uint64_t count) {
  constexpr size_t kListed = 20;
  if (record.padding_bits.is_zero() || record.size > Content::kWindow) return "";
  const Mask padding = Coverage().masks(record).padding;
  std::vector<uint64_t> first_ones;
  uint64_t dirty = 0;
  for (uint64_t index = 0; index < count; ++index) {
    const ByteView bytes = object.content->slice(index * record.size, record.size).bytes;
    uint8_t found = 0;
    for (size_t i = 0; i < padding.size(); ++i) found |= bytes[i] & padding[i];
    if (found != 0 && dirty++ < kListed) first_ones.push_back(index);
  }
  if (dirty == 0) return fmt::format("The padding is zero in all of {}.", counted(count, "record"));
  return fmt::format("The padding is not zero in {} of {}: [{}]{}", dirty, counted(count, "record"),
                     fmt::join(first_ones, "], ["), dirty > kListed ? ", ..." : ".");
}

Object over_file(Context& context, const Type& record) {
  const Options& options = context.options;
  const auto file = std::make_shared<FileDescriptor>(open_input(options[kData]));
  const uint64_t file_size = std::filesystem::file_size(options[kData]);
  const std::optional<uint64_t> start = options[kAt].empty() ? 0 : parse_number(options[kAt]);
  if (!start || *start > file_size)
    fail("with --data, --at is an offset in the file, which has {}.", counted(file_size, "byte"));
  if (record.size == 0) fail("{} has no bytes to lay over a file.", record.name);
  const uint64_t available = (file_size - *start) / record.size;
  if (available < options[kCount].value_or(1)) {
    fail("{} has {}, too few for {} of {} each.", options[kData],
         counted(file_size - *start, "byte"),
         counted(options[kCount].value_or(1), record.name + " record"),
         counted(record.size, "byte"));
  }
  const uint64_t count = options[kCount].value_or(available);
  const Type& type = repeated(context, record, count);
  const auto fetch = [file, &context, start = *start, size = type.size](
                         uint64_t offset, uint64_t length, Block& block) {
    context.console.step("Reading records", offset, size);
    block.bytes.assign(length, 0);
    block.missing.assign(read_at(*file, start + offset, block.bytes), 0);
    block.missing.resize(length, 0xff);
  };
  Object object{.label = options[kData],
                .type = &type,
                .content = std::make_shared<Content>(type.size, fetch)};
  if (const uint64_t rest = file_size - *start - type.size; rest != 0 && !options[kCount]) {
    object.notes.push_back(
        fmt::format("The file is not a whole number of records: its last {} skipped.",
                    counted(rest, "byte") + (rest == 1 ? " was" : " were")));
  }
  return object;
}

}  // namespace

void apply_overlay(Context& context, Object& object) {
  const Options& options = context.options;
  if (options[kCount] == 0) fail("--count must be at least 1.");
  const Type& record = with_what_if(context, *object.type);
  const bool is_what_if = &record != object.type;
  if (!options[kData].empty()) {
    object = over_file(context, record);
  } else if (!options[kAt].empty()) {
    context.need_process("--at");
    const uint64_t address = address_of_expression(context, options[kAt]);
    need_readable(context, record, address, options[kAt]);
    object = object_in_memory("", repeated(context, record, options[kCount].value_or(1)), address,
                              context.space(), context.console);
  } else if (options[kCount] && object.address && !is_what_if) {
    object = object_in_memory(object.label, repeated(context, record, *options[kCount]),
                              *object.address, context.space(), context.console);
  } else if (options[kCount] || is_what_if) {
    // The bytes were laid out for the real target, so they mean nothing here.
    object = {.type = &repeated(context, record, options[kCount].value_or(1))};
  }
  if (is_what_if) {
    object.notes.push_back(fmt::format(
        "Laid out for {}{}. An #if in the source cannot be seen.", record.target->name,
        options[option::kPack] ? fmt::format(" under #pragma pack({})", *options[option::kPack])
                               : ""));
  }
  if (object.content && (options[kCount] || !options[kData].empty())) {
    const std::string summary = records_with_dirty_padding(
        object, record, object.type->size / std::max<uint64_t>(record.size, 1));
    if (!summary.empty()) object.notes.insert(object.notes.begin(), summary);
  }
}

}  // namespace padlens
