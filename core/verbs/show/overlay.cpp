#include "verbs/show/overlay.h"

#include <fmt/format.h>

#include "support/error.h"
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
  const auto file = std::make_shared<FileDescriptor>(open_input(options.data));
  const uint64_t file_size = std::filesystem::file_size(options.data);
  const std::optional<uint64_t> start = options.at.empty() ? 0 : parse_number(options.at);
  if (!start || *start > file_size)
    fail("with --data, --at is an offset in the file, which has {}.", counted(file_size, "byte"));
  if (record.size == 0) fail("{} has no bytes to lay over a file.", record.name);
  const uint64_t available = (file_size - *start) / record.size;
  if (available < options.count.value_or(1)) {
    fail("{} has {}, too few for {} of {} each.", options.data, counted(file_size - *start, "byte"),
         counted(options.count.value_or(1), record.name + " record"), counted(record.size, "byte"));
  }
  const uint64_t count = options.count.value_or(available);
  const Type& type = repeated(context, record, count);
  const auto fetch = [file, &context, start = *start, size = type.size](
                         uint64_t offset, uint64_t length, Block& block) {
    context.console.step("Reading records", offset, size);
    block.bytes.assign(length, 0);
    block.missing.assign(read_at(*file, start + offset, block.bytes), 0);
    block.missing.resize(length, 0xff);
  };
  Object object{
      .label = options.data, .type = &type, .content = std::make_shared<Content>(type.size, fetch)};
  if (const uint64_t rest = file_size - *start - type.size; rest != 0 && !options.count) {
    object.notes.push_back(
        fmt::format("The file is not a whole number of records: its last {} skipped.",
                    counted(rest, "byte") + (rest == 1 ? " was" : " were")));
  }
  return object;
}

}  // namespace

void apply_overlay(Context& context, Object& object) {
  const Options& options = context.options;
  if (options.count == 0) fail("--count must be at least 1.");
  const Type& record = with_what_if(context, *object.type);
  const bool is_what_if = &record != object.type;
  if (!options.data.empty()) {
    object = over_file(context, record);
  } else if (!options.at.empty()) {
    context.need_process("--at");
    const uint64_t address = resolve_address(context, options.at);
    need_readable(context, record, address, options.at);
    object = object_in_memory("", repeated(context, record, options.count.value_or(1)), address,
                              context.space(), context.console);
  } else if (options.count && object.address && !is_what_if) {
    object = object_in_memory(object.label, repeated(context, record, *options.count),
                              *object.address, context.space(), context.console);
  } else if (options.count || is_what_if) {
    // The bytes were laid out for the real target, so they mean nothing here.
    object = {.type = &repeated(context, record, options.count.value_or(1))};
  }
  if (is_what_if) {
    object.notes.push_back(
        fmt::format("Laid out for {}{}. An #if in the source cannot be seen.", record.target->name,
                    options.pack ? fmt::format(" under #pragma pack({})", *options.pack) : ""));
  }
  if (object.content && (options.count || !options.data.empty())) {
    const std::string summary = records_with_dirty_padding(
        object, record, object.type->size / std::max<uint64_t>(record.size, 1));
    if (!summary.empty()) object.notes.insert(object.notes.begin(), summary);
  }
}

}  // namespace padlens
