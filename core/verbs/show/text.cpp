#include "verbs/show/text.h"

#include <fmt/format.h>

#include "model/holders.h"
#include "output/columns.h"

namespace padlens {
namespace {

constexpr size_t kWidestBytes = 23;

// A byte that is only partly the row's is drawn bit by bit, highest first. Returns its columns.
size_t append_byte(std::string& out, const Row& row, size_t index, ByteOrder order) {
  const uint8_t owned = bits_in_byte(row.range, row.range.first_byte() + index, order);
  const uint8_t byte = row.preview.bytes[index];
  const uint8_t missing = row.preview.missing[index];
  if (owned == 0xff && (missing == 0 || missing == 0xff)) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    out += missing != 0 ? '?' : kDigits[byte >> 4];
    out += missing != 0 ? '?' : kDigits[byte & 15];
    return 2;
  }
  for (unsigned bit = 0x80; bit != 0; bit >>= 1) {
    out += (owned & bit) == 0 ? "·" : (missing & bit) != 0 ? "?" : (byte & bit) != 0 ? "1" : "0";
  }
  return 8;
}

void append_bytes(std::string& out, const Row& row, ByteOrder order) {
  size_t used = 0;
  for (size_t i = 0; i < row.preview.size; ++i) {
    if (i > 0) out += ' ';
    const size_t before = out.size();
    used += append_byte(out, row, i, order) + (i > 0 ? 1 : 0);
    if (used + (i + 1 == row.preview.size ? 0 : 2) > kWidestBytes) {
      out.replace(before, std::string::npos, "…");
      return;
    }
  }
}

Ink ink_of(const Row& row) {
  switch (row.kind) {
    case Row::Kind::kPadding:
      return Ink::kPadding;
    case Row::Kind::kUnused:
      return Ink::kUnused;
    case Row::Kind::kUnknown:
      return Ink::kAlarm;
    case Row::Kind::kFold:
      return Ink::kFaint;
    default:
      return Ink::kPlain;
  }
}

void append_member(std::string& out, const Row& row) {
  constexpr unsigned kDeepestIndent = 8;
  out.append(size_t{2} * std::min(row.depth, kDeepestIndent), ' ');
  if (row.is_marked) out += "▶ ";
  if (row.kind == Row::Kind::kPadding) out += "░ ";
  if (row.kind == Row::Kind::kUnused) out += "▒ ";
  if (row.kind == Row::Kind::kUnknown) out += "? ";
  out += row.name;
}

// `text` is scratch space, which spares each cell an allocation.
void put_row(const Row& row, const Table& table, std::string& text, Columns& columns) {
  const bool has_value = table.object.content != nullptr;
  const Ink ink = ink_of(row);
  for (const Bits number : {row.range.offset, row.range.size}) {
    if (row.is_bit_field || !row.range.is_whole_bytes()) {
      columns.put({fmt::format("{}:{}", number.floor_bytes(), number.spare_bits())});
    } else {
      const fmt::format_int digits(number.floor_bytes());
      columns.put({{digits.data(), digits.size()}});
    }
  }
  text.clear();
  append_member(text, row);
  columns.put({text, row.is_marked ? Ink::kAlarm : ink});
  columns.put(
      {row.type != nullptr && !row.type->is_anonymous ? short_type_name(row.type->name) : "",
       Ink::kFaint});
  if (has_value) {
    text.clear();
    append_bytes(text, row, table.object.type->target->order);
    columns.put({text, ink});
    columns.put(row.value ? Columns::Cell{*row.value, ink}
                          : Columns::Cell{"unavailable", Ink::kAlarm});
  } else if (row.kind == Row::Kind::kFold) {
    columns.put({row.value.value_or(""), Ink::kFaint});
  }
  for (const std::string& alarm : row.alarms) columns.put({"! " + alarm, Ink::kAlarm});
  if (row.is_marked)
    columns.put({fmt::format("<- byte {}", table.object.marked_byte.value_or(0)), Ink::kAlarm});
  if (!row.remark.empty() &&
      (!row.is_hole() || row.alarms.empty() || row.kind == Row::Kind::kUnknown))
    columns.put({row.remark, Ink::kFaint, has_value && (row.is_hole() || row.value != "")});
  columns.end_row();
}

std::string padding_sentence(const Table& table) {
  const Type& type = *table.object.type;
  if (type.padding_bits.is_zero())
    return type.unknown_bits.is_zero() ? "No padding." : "No known padding.";
  const double share = 100.0 * static_cast<double>(type.padding_bits.count()) /
                       static_cast<double>(type.bits().count());
  std::string text = fmt::format("{} of padding ({})", amount_text(type.padding_bits),
                                 share < 1 ? "under 1%" : fmt::format("{:.0f}%", share));
  const PaddingTally& tally = table.padding;
  if (tally.dirty_bytes != 0) {
    text += fmt::format("; {} of it {} not zero", counted(tally.dirty_bytes, "byte"),
                        tally.dirty_bytes == 1 ? "is" : "are");
    if (type.size > 4096)
      text += fmt::format(", from offset {}", tally.first_dirty_byte.value_or(0));
  } else if (table.object.content && tally.unavailable_bytes == 0) {
    text += flexible_start(type) < type.bits() ? ", zero up to the flexible array" : ", all zero";
  }
  if (tally.unavailable_bytes != 0)
    text += fmt::format("; {} of it unavailable", counted(tally.unavailable_bytes, "byte"));
  return text + ".";
}

}  // namespace

std::string short_place(const SourceLine& place) {
  return place.file.empty()
             ? ""
             : fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

std::string short_type_name(std::string name) {
  if (name.find("std::") == std::string::npos) return name;
  for (const std::string_view noise : {"__cxx11::", "__1::"}) {
    for (size_t at = 0; (at = name.find(noise, at)) != std::string::npos;)
      name.erase(at, noise.size());
  }
  for (const std::string_view argument :
       {", std::allocator<", ", std::char_traits<", ", std::less<", ", std::default_delete<",
        ", std::hash<", ", std::equal_to<"}) {
    for (size_t at = 0; (at = name.find(argument, at)) != std::string::npos;) {
      size_t end = at + argument.size();
      for (int depth = 1; depth > 0 && end < name.size(); ++end)
        depth += static_cast<int>(name[end] == '<') - static_cast<int>(name[end] == '>');
      name.erase(at, end - at + (name.compare(end, 2, " >") == 0 ? 1 : 0));
    }
  }
  constexpr std::string_view kString = "basic_string<char>";
  for (size_t at = 0; (at = name.find(kString, at)) != std::string::npos;)
    name.replace(at, kString.size(), "string");
  return name;
}

void print_heading(const Table& table, Page& page) {
  const Object& object = table.object;
  std::string heading = object.label.empty() ? "" : object.label + ": ";
  heading += short_type_name(object.type->name);
  if (object.address) heading += fmt::format(" at {:#x}", *object.address);
  if (!table.place.empty()) heading += fmt::format(" ({})", table.place);
  heading +=
      fmt::format(", {}, aligned to {}", counted(object.type->size, "byte"), object.type->align);
  if (!table.summary.empty()) heading += ": " + table.summary;
  page.paragraph(heading, Ink::kStrong);
  page.blank_line();
}

void print_totals(const Table& table, Page& page) {
  const Type& type = *table.object.type;
  std::string totals = padding_sentence(table);
  if (!type.unknown_bits.is_zero())
    totals += fmt::format(" {} unknown.", amount_text(type.unknown_bits));
  if (table.unused_bytes != 0) {
    totals += fmt::format(" {} unused", counted(table.unused_bytes, "byte"));
    totals += table.dirty_unused_bytes != 0
                  ? fmt::format(", {} of them not zero.", table.dirty_unused_bytes)
                  : ".";
  }
  if (table.best_size) {
    const Type& record = type.innermost();
    totals += fmt::format(" Reordered, {} takes {}.",
                          !record.is_anonymous    ? short_type_name(record.name)
                          : type.is(Kind::kArray) ? "each element"
                                                  : "it",
                          *table.best_size);
  }
  page.blank_line();
  page.paragraph(totals);
  for (const std::string& note : table.notes) page.paragraph(note, Ink::kFaint);
}

void print_table(const Table& table, Page& page) {
  const bool has_value = table.object.content != nullptr;
  size_t longest_name = 0;
  for (const Row& row : table.rows)
    longest_name = std::max(longest_name, (2 * row.depth) + row.name.size() + 2);
  std::vector<Columns::Column> titles = {
      {"offset", true},
      {"size", true},
      {"member", false, std::min<size_t>(longest_name, has_value ? 24 : 32)},
      {"type", false, 10}};
  if (has_value) titles.push_back({"bytes", false, 11, true});
  titles.push_back({has_value ? "value" : "", false, 18});
  Columns columns(titles);

  const uint64_t start = table.object.address.value_or(0) % table.line_size;
  uint64_t line = 0;
  std::string scratch;
  for (const Row& row : table.rows) {
    if (const uint64_t now = (start + row.range.first_byte()) / table.line_size;
        now > line && row.kind != Row::Kind::kFold) {
      line = now;
      columns.add_rule(
          fmt::format("cache line {} at offset {}", line, (line * table.line_size) - start));
    }
    put_row(row, table, scratch, columns);
  }
  print_heading(table, page);
  columns.print(page);
  print_totals(table, page);
}

void print_frame(const std::vector<FrameRecord>& records, Page& page) {
  if (records.empty()) {
    page.paragraph("This frame has no structs, classes or unions.");
    return;
  }
  Columns columns({{"variable", false, 20},
                   {"type", false, 16},
                   {"size", true},
                   {"padding", true},
                   {"", false, 22}});
  for (const FrameRecord& record : records) {
    const PaddingTally& tally = record.padding;
    const std::string state = tally.dirty_bytes != 0
                                  ? fmt::format("! {} not zero", counted(tally.dirty_bytes, "byte"))
                              : tally.unavailable_bytes != 0        ? "unavailable"
                              : record.type->padding_bits.is_zero() ? ""
                                                                    : "zero";
    columns.add(
        {{record.name},
         {short_type_name(record.type->name), Ink::kFaint},
         {std::to_string(record.type->size)},
         {offset_text(record.type->padding_bits)},
         {state, tally.dirty_bytes + tally.unavailable_bytes != 0 ? Ink::kAlarm : Ink::kFaint}});
  }
  columns.print(page);
}

}  // namespace padlens
