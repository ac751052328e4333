#include "verbs/show/text.h"

#include <fmt/format.h>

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
  if (row.is_padding()) return Ink::kPadding;
  if (row.kind == Row::Kind::kUnused) return Ink::kUnused;
  if (row.kind == Row::Kind::kUnknown) return Ink::kAlarm;
  return row.is_fold() ? Ink::kFaint : Ink::kPlain;
}

void append_member(std::string& out, const Row& row) {
  constexpr unsigned kDeepestIndent = 8;
  out.append(size_t{2} * std::min(row.depth, kDeepestIndent), ' ');
  if (row.is_marked) out += "▶ ";
  if (row.is_padding()) out += "░ ";
  if (row.kind == Row::Kind::kUnused) out += "▒ ";
  if (row.kind == Row::Kind::kUnknown) out += "? ";
  out += name_text(row);
}

// `text` is scratch space, which spares each cell an allocation.
void put_row(const Row& row, const Table& table, std::string& text, Columns& columns) {
  const bool has_value = table.has_value();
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
  const std::optional<std::string> value = value_text(row);
  if (has_value) {
    text.clear();
    append_bytes(text, row, table.type->target->order);
    columns.put({text, ink});
    columns.put(value ? Columns::Cell{*value, ink} : Columns::Cell{"unavailable", Ink::kAlarm});
  } else if (row.is_fold()) {
    columns.put({value.value_or(""), Ink::kFaint});
  }
  for (const Alarm& alarm : row.alarms) columns.put({"! " + alarm_text(alarm, row), Ink::kAlarm});
  if (row.is_marked)
    columns.put({fmt::format("<- byte {}", table.marked_byte.value_or(0)), Ink::kAlarm});
  // What a hole holds matters more than why it is there.
  const bool gives_way = row.is_hole() && !row.alarms.empty() && row.kind != Row::Kind::kUnknown;
  if (const std::string remark = gives_way ? "" : remark_text(row); !remark.empty())
    columns.put({.text = remark,
                 .ink = Ink::kFaint,
                 .is_optional = has_value && (row.is_hole() || value != "")});
  columns.end_row();
}

std::string padding_sentence(const Table& table) {
  const Type& type = *table.type;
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
  } else if (table.has_value() && tally.unavailable_bytes == 0) {
    text += table.has_flexible_array ? ", zero up to the flexible array" : ", all zero";
  }
  if (tally.unavailable_bytes != 0)
    text += fmt::format("; {} of it unavailable", counted(tally.unavailable_bytes, "byte"));
  return text + ".";
}

}  // namespace

std::string name_text(const Row& row) {
  switch (row.kind) {
    case Row::Kind::kRepeats:
    case Row::Kind::kMoreElements:
      if (row.element_count == 1) return fmt::format("[{}]", row.first_element);
      return fmt::format("[{}..{}]", row.first_element, row.first_element + row.element_count - 1);
    case Row::Kind::kMoreHoles:
      return "(more holes)";
    case Row::Kind::kPadding:
      return "padding";
    case Row::Kind::kTailPadding:
      return "tail padding";
    case Row::Kind::kUnused:
      return "unused";
    default:
      return row.name;
  }
}

std::optional<std::string> value_text(const Row& row) {
  if (row.kind == Row::Kind::kRepeats) return fmt::format("same as [{}]", row.first_element - 1);
  if (row.kind == Row::Kind::kMoreElements) return fmt::format("{} more", row.element_count);
  return row.value;
}

std::string remark_text(const Row& row) {
  if (row.kind == Row::Kind::kUnknown) return "unknown";
  switch (row.remark) {
    case Row::Remark::kNone:
      return "";
    case Row::Remark::kHoleReason:
      return row.reason;
    case Row::Remark::kHoldsPadding:
      return amount_text(row.padding) + " of padding";
    case Row::Remark::kEmpty:
      return "empty";
    case Row::Remark::kTailReused:
      return "its tail is reused";
    case Row::Remark::kFlexible:
      return "flexible: runs on past the end";
    case Row::Remark::kRoundsAtomicUp:
      return "rounds an atomic up";
    case Row::Remark::kRoundsVectorUp:
      return "rounds a vector up";
    case Row::Remark::kBeyondX87Value:
      return "x87 uses 10 bytes";
  }
  std::unreachable();
}

std::string alarm_text(const Alarm& alarm, const Row& row) {
  switch (alarm.kind) {
    case Alarm::Kind::kResidue:
      return alarm.subject;
    case Alarm::Kind::kDirtyPadding:
      return amount_text(alarm.amount) + " not zero";
    case Alarm::Kind::kNeverWritten:
      return alarm.amount == row.range.size ? "never written"
                                            : amount_text(alarm.amount) + " never written";
    case Alarm::Kind::kMisaligned:
      return fmt::format("misaligned (needs {})", row.type->align);
    case Alarm::Kind::kStraddlesLine:
      return "straddles a cache line";
    case Alarm::Kind::kSharesLine:
      return "shares a cache line with " + alarm.subject;
    case Alarm::Kind::kElementsShareLine:
      return "elements share a cache line";
  }
  std::unreachable();
}

void print_heading(const Table& table, Page& page) {
  std::string heading = table.label.empty() ? "" : table.label + ": ";
  heading += short_type_name(table.type->name);
  if (table.address) heading += fmt::format(" at {:#x}", *table.address);
  if (!table.place.empty()) heading += fmt::format(" ({})", table.place);
  heading +=
      fmt::format(", {}, aligned to {}", counted(table.type->size, "byte"), table.type->align);
  if (!table.summary.empty()) heading += ": " + table.summary;
  page.paragraph(heading, Ink::kStrong);
  page.blank_line();
}

void print_totals(const Table& table, Page& page) {
  const Type& type = *table.type;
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
  for (const std::string& reason : table.why_unknown)
    page.paragraph(fmt::format("Unknown: {}.", reason), Ink::kFaint);
  if (table.folded_depth)
    page.paragraph(
        fmt::format("Folded below depth {}: --depth N or --all shows more.", *table.folded_depth),
        Ink::kFaint);
}

void print(const Table& table, Page& page) {
  const bool has_value = table.has_value();
  size_t longest_name = 0;
  for (const Row& row : table.rows)
    longest_name = std::max(longest_name, (2 * row.depth) + name_text(row).size() + 2);
  std::vector<Columns::Column> titles = {
      {"offset", true},
      {"size", true},
      {"member", false, std::min<size_t>(longest_name, has_value ? 24 : 32)},
      {"type", false, 10}};
  if (has_value) titles.push_back({"bytes", false, 11, true});
  titles.push_back({has_value ? "value" : "", false, 18});
  Columns columns(titles);

  const uint64_t start = table.address.value_or(0) % table.line_size;
  uint64_t line = 0;
  std::string scratch;
  for (const Row& row : table.rows) {
    if (const uint64_t now = (start + row.range.first_byte()) / table.line_size;
        now > line && !row.is_fold()) {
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

void print(const FrameReport& report, Page& page) {
  if (report.locals.empty()) {
    page.paragraph("This frame has no structs, classes or unions.");
    return;
  }
  Columns columns({{"variable", false, 20},
                   {"type", false, 16},
                   {"size", true},
                   {"padding", true},
                   {"", false, 22}});
  for (const FrameReport::Local& record : report.locals) {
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
