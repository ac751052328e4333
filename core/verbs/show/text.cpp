#include "verbs/show/text.h"

#include <fmt/format.h>

#include <unordered_map>

#include "output/columns.h"

namespace padlens {
namespace {

// Eight bytes, and the least that is worth a column: four.
constexpr size_t kWidestBytes = 23;
constexpr size_t kNarrowestBytes = 11;

// A byte that is only partly the row's is drawn bit by bit, highest first. Returns its columns.
size_t append_byte(std::string& out, const Row& row, size_t index) {
  const uint8_t owned = bits_in_byte(row.range, row.range.first_byte() + index, row.order);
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

void append_bytes(std::string& out, const Row& row, size_t room) {
  size_t used = 0;
  for (size_t i = 0; i < row.preview.size; ++i) {
    if (i > 0) out += ' ';
    const size_t before = out.size();
    used += append_byte(out, row, i) + (i > 0 ? 1 : 0);
    if (used + (i + 1 == row.preview.size ? 0 : 2) > room) {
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

size_t value_width(const Row& row) {
  size_t width = row.value ? row.value->size() : 0;
  for (const Alarm& alarm : row.alarms) width += alarm_text(alarm, row).size() + 3;
  return width;
}

bool is_dirty_hole(const Row& row) {
  return row.is_hole() && !row.alarms.empty() && row.kind != Row::Kind::kUnknown;
}

// Spends the width of the page on names and values first. The bytes get what is left, and if that
// is too little, only holes that are not zero show theirs. After that the types lose their scopes.
class RowPrinter {
 public:
  RowPrinter(const Table& table, const Page& page) : table_(table), page_(page) {
    size_t members = 0;
    size_t values = 0;
    for (const Row& row : table.rows) {
      members = std::max(
          members, (2 * row.depth) + (row.is_hole() ? name_text(row).size() + 2 : row.name.size()));
      values = std::max(values, value_width(row) + row.contents.size());
      if (row.type != nullptr) type_names_.try_emplace(row.type);
    }
    const size_t width = page.style().width;
    const size_t numbers = 2 + std::max<size_t>(6, fmt::formatted_size("{}", table.type->size)) +
                           2 + std::max<size_t>(4, fmt::formatted_size("{}", table.type->size));
    values = std::min(values, width * 3 / 10);
    const size_t fixed = numbers + 2 + members + 2 + 2 + values;
    const size_t types = name_types(Scopes::kKeep);
    bytes_width_ = std::min(kWidestBytes, width - std::min(width, fixed + types + 1));
    if (bytes_width_ < kNarrowestBytes || !table.has_value()) bytes_width_ = 0;
    if (fixed + types > width + 1) name_types(Scopes::kDrop);
    value_room_ = width - std::min(width, fixed - values + types + 1 + bytes_width_);
  }

  Columns titles() const {
    std::vector<Columns::Column> titles = {
        {"offset", true}, {"size", true}, {"member", false, 14}, {"type", false, 12}};
    if (bytes_width_ != 0) titles.push_back({"bytes", false, bytes_width_});
    titles.push_back({table_.has_value() ? "value" : "", false, page_.style().width * 3 / 10});
    return Columns(std::move(titles));
  }

  void put(const Row& row, Columns& columns) {
    const Ink ink = ink_of(row);
    put_number(row, shown_offset(row), columns);
    put_number(row, row.range.size, columns);
    text_.clear();
    append_member(text_, row);
    columns.put({text_, row.is_marked ? Ink::kAlarm : ink});
    const std::string_view type =
        row.type != nullptr ? std::string_view(type_names_[row.type]) : "";
    text_.clear();
    if ((bytes_width_ != 0 && value_width(row) <= value_room_) || is_dirty_hole(row))
      append_bytes(text_, row, is_dirty_hole(row) ? kWidestBytes : bytes_width_);
    if (bytes_width_ != 0 || text_.empty()) columns.put({type, Ink::kFaint});
    if (bytes_width_ != 0) columns.put({text_, ink});
    if (bytes_width_ == 0 && !text_.empty()) columns.put_overflowing({text_, ink});
    put_value(row, ink, columns);
    columns.end_row();
  }

 private:
  // Returns the width of the widest.
  size_t name_types(Scopes scopes) {
    size_t widest = 4;
    for (auto& [type, name] : type_names_) {
      name = type->is_anonymous ? "" : type_text(*type, page_, scopes);
      widest = std::max(widest, name.size());
    }
    return widest;
  }

  Bits shown_offset(const Row& row) const {
    const std::optional<ElementsOf>& elements = table_.elements_of;
    if (elements && elements->lie_apart)
      return Bits(row.range.offset.count() % elements->size.type->bits().count());
    return elements && elements->flexible ? elements->flexible->offset + row.range.offset
                                          : row.range.offset;
  }

  static void put_number(const Row& row, Bits number, Columns& columns) {
    if (row.is_bit_field || !row.range.is_whole_bytes()) {
      columns.put({fmt::format("{}:{}", number.floor_bytes(), number.spare_bits())});
    } else {
      const fmt::format_int digits(number.floor_bytes());
      columns.put({{digits.data(), digits.size()}});
    }
  }

  void put_value(const Row& row, Ink ink, Columns& columns) const {
    const bool has_value = table_.has_value();
    const std::optional<std::string> value = row.is_fold() ? value_text(row) : row.value;
    if (has_value)
      columns.put(value ? Columns::Cell{*value, ink} : Columns::Cell{"unavailable", Ink::kAlarm});
    if (!has_value && row.is_fold()) columns.put({value.value_or(""), Ink::kFaint});
    for (const Alarm& alarm : row.alarms) columns.put({"! " + alarm_text(alarm, row), Ink::kAlarm});
    if (row.is_marked)
      columns.put({fmt::format("<- byte {}", table_.marked_byte.value_or(0)), Ink::kAlarm});
    if (!row.contents.empty()) columns.put({row.contents, ink, Columns::Fit::kList});
    // What a hole holds matters more than why it is there.
    const std::string remark = is_dirty_hole(row) ? "" : remark_text(row);
    const bool is_optional =
        has_value && (row.is_hole() || value != "" || row.remark == Row::Remark::kLiesAt);
    if (!remark.empty())
      columns.put(
          {remark, Ink::kFaint, is_optional ? Columns::Fit::kOptional : Columns::Fit::kWhole});
  }

  const Table& table_;
  const Page& page_;
  std::unordered_map<const Type*, std::string> type_names_;
  size_t bytes_width_ = 0;
  size_t value_room_ = 0;  // A wider value takes the place of its own bytes.
  std::string text_;       // Scratch space, which spares each cell an allocation.
};

std::string elements_heading(const Table& table, const Page& page) {
  const auto& [size, flexible, lie_apart, has_keys, most_listed] = *table.elements_of;
  std::string heading =
      fmt::format("{} of {}", counted(table.type->count, "element"), type_text(*size.type, page));
  if (flexible)
    return fmt::format("{}: {}, as far as its heap block goes", flexible->name, heading);
  if (table.type->count != size.count) heading += " could be found";
  if (lie_apart) return heading + ", with offsets inside each";
  heading += fmt::format(" at {:#x}", table.address.value_or(0));
  if (table.place) heading += fmt::format(" ({})", name_of(*table.place));
  return size.capacity > size.count ? fmt::format("{}, with room for {}", heading, size.capacity)
                                    : heading;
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
  return row.contents.empty() ? row.value
                              : std::string(trimmed(row.value.value_or("") + " " + row.contents));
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
    case Row::Remark::kBeyondWidth:
      return "beyond the integer's width";
    case Row::Remark::kNiche:
      return "a niche in " + row.reason;
    case Row::Remark::kHoldsType:
      return "holds " + short_type_name(row.held->name, Scopes::kDrop);
    case Row::Remark::kNotRecognised:
      return "not recognised";
    case Row::Remark::kSpareCapacity:
      return fmt::format("room for {} more", row.element_count);
    case Row::Remark::kLiesAt:
      return fmt::format("at {:#x}", row.address);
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
    case Alarm::Kind::kCanShareLine:
      return "can share a cache line with " + alarm.subject;
    case Alarm::Kind::kElementsShareLine:
      return "elements share a cache line";
    case Alarm::Kind::kFlaw:
      return std::string(name_of(alarm.flaw));
  }
  std::unreachable();
}

void print_heading(const Table& table, Page& page) {
  std::string heading = table.label.empty() ? "" : table.label + ": ";
  heading += type_text(*table.type, page);
  if (table.address) heading += fmt::format(" at {:#x}", *table.address);
  if (table.place) heading += fmt::format(" ({})", name_of(*table.place));
  heading +=
      fmt::format(", {}, aligned to {}", counted(table.type->size, "byte"), table.type->align);
  if (!table.summary.empty()) heading += ": " + table.summary;
  if (table.flaw != Flaw::kNone) heading += fmt::format(" ! {}", name_of(table.flaw));
  page.paragraph(table.elements_of ? elements_heading(table, page) : heading,
                 table.place == Place::kFreed ? Ink::kAlarm : Ink::kStrong);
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
                          !record.is_anonymous    ? type_text(record, page)
                          : type.is(Kind::kArray) ? "each element"
                                                  : "it",
                          *table.best_size);
  }
  page.blank_line();
  page.paragraph(totals);
  if (table.place == Place::kFreed && !table.elements_of)
    page.paragraph(
        "Its heap block was freed, so malloc has written into it, and may have reused parts of it.",
        Ink::kAlarm);
  if (!table.sharing.lines.empty()) page.paragraph(sharing_text(table.sharing));
  for (const std::string& note : table.notes) page.paragraph(note, Ink::kFaint);
  for (const std::string& reason : table.why_unknown)
    page.paragraph(fmt::format("Unknown: {}.", reason), Ink::kFaint);
  if (table.folded_depth)
    page.paragraph(
        fmt::format("Folded below depth {}: --depth N or --all shows more.", *table.folded_depth),
        Ink::kFaint);
}

void print_references(const References& references, Page& page) {
  const std::vector<Reference>& found = references.found;
  page.blank_line();
  page.paragraph(found.empty() ? "Nothing points to it."
                               : counted(found.size(), "pointer") +
                                     (found.size() == 1 ? " leads to it:" : " lead to it:"),
                 Ink::kStrong);
  if (found.empty()) return;
  page.blank_line();
  Columns columns({{"at"}, {"in", false, 16}, {"", false, 30}});
  for (const Reference& reference :
       std::span(found).first(std::min(found.size(), references.most_listed))) {
    const std::string holder =
        reference.holder != nullptr ? type_text(*reference.holder, page) : "no known object";
    columns.add({{reference.address
                      ? fmt::format("{:#x} ({})", *reference.address, name_of(reference.place))
                      : "a register"},
                 {holder, reference.holder != nullptr ? Ink::kPlain : Ink::kFaint},
                 {reference.path},
                 {reference.owner.empty() ? "" : "(" + reference.owner + ")", Ink::kFaint},
                 {reference.offset != 0 ? fmt::format("to offset {}", reference.offset) : "",
                  Ink::kFaint}});
  }
  columns.print(page);
  if (found.size() > references.most_listed)
    page.paragraph(
        fmt::format("{} more left out (--top N, --all).", found.size() - references.most_listed),
        Ink::kFaint);
}

void print(const Table& table, Page& page) {
  RowPrinter printer(table, page);
  Columns columns = printer.titles();
  const uint64_t start = table.address.value_or(0) % table.line_size;
  uint64_t line = 0;
  for (const Row& row : table.rows) {
    // A hole inside a closed member is no place to start a line at.
    const bool has_rule = !row.is_fold() && !table.elements_of && row.kind != Row::Kind::kUnused;
    if (const uint64_t now = (start + row.range.first_byte()) / table.line_size;
        now > line && has_rule) {
      line = now;
      columns.add_rule(
          fmt::format("cache line {} at offset {}", line, (line * table.line_size) - start));
    }
    printer.put(row, columns);
  }
  print_heading(table, page);
  columns.print(page);
  print_totals(table, page);
  if (table.elements) {
    page.blank_line();
    print(*table.elements, page);
  }
  if (table.references) print_references(*table.references, page);
}

void print(const FrameReport& report, Page& page) {
  if (report.locals.empty()) {
    page.paragraph("This frame has no structs, classes or unions, and no bad pointers.");
    return;
  }
  Columns columns({{"variable", false, 14},
                   {"type", false, 16},
                   {"size", true},
                   {"padding", true},
                   {"", false, 26}});
  for (const FrameReport::Local& local : report.locals) {
    const PaddingTally& tally = local.padding;
    const std::string flaw =
        fmt::format("! {}{}{}", local.flawed_member, local.flawed_member.empty() ? "" : ": ",
                    name_of(local.flaw));
    const bool is_clean = !local.type->padding_bits.is_zero() && local.value.empty() &&
                          local.flaw == Flaw::kNone &&
                          tally.dirty_bytes + tally.unavailable_bytes == 0;
    columns.add(
        {{local.name},
         {type_text(*local.type, page), Ink::kFaint},
         {std::to_string(local.type->size)},
         {local.value.empty() ? offset_text(local.type->padding_bits) : ""},
         {local.points_to == Place::kNull ? "null" : local.value},
         {local.flaw != Flaw::kNone ? flaw : "", Ink::kAlarm},
         {tally.dirty_bytes != 0 ? fmt::format("! {} not zero", counted(tally.dirty_bytes, "byte"))
          : tally.unavailable_bytes != 0 ? "unavailable"
                                         : "",
          Ink::kAlarm},
         {is_clean ? "zero" : "", Ink::kFaint}});
  }
  columns.print(page);
}

}  // namespace padlens
