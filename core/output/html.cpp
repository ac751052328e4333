#include "output/html.h"

#include "output/json.h"
#include "output/words.h"
#include "page_template.h"

namespace padlens {
namespace {

std::vector<DrawnRow> rows_in_order(const Type& record, std::span<const Member> members,
                                    const std::vector<bool>& moved, uint64_t size) {
  std::vector<DrawnRow> rows;
  for (size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    DrawnRow row{.name = label_of(member), .type = member.type, .range = member.range()};
    if (i < moved.size() && moved[i]) row.kind = DrawnRow::Kind::kMoved;
    if (member.type->innermost().kind == Kind::kOpaque) row.kind = DrawnRow::Kind::kUnknown;
    rows.push_back(std::move(row));
  }
  Type arranged = record.bare();
  arranged.size = size;
  arranged.record = std::make_shared<Record>(Record{.members = {members.begin(), members.end()}});
  const Mask padding = Coverage().masks(arranged, 0, std::min(size, kDrawnBytes)).padding;
  for (const BitRange hole : runs_of(padding, 0, record.target->order))
    rows.push_back({.kind = DrawnRow::Kind::kPadding, .name = "padding", .range = hole});
  return rows;
}

// Rows are arrays, as keys would be most of a large page: name, type, offset, size, kind, detail.
Json rows_json(const std::vector<DrawnRow>& rows) {
  constexpr std::array kKinds = {"member", "moved", "unknown", "padding", "unused"};
  Json list = Json::array();
  for (const DrawnRow& row : rows) {
    if (row.range.first_byte() >= kDrawnBytes || row.range.size.is_zero()) continue;
    list.push_back(
        Json::array({printable(row.name),
                     row.type != nullptr ? printable(short_type_name(users_name(*row.type))) : "",
                     row.range.offset.count(), row.range.size.count(),
                     kKinds.at(static_cast<size_t>(row.kind)), printable(row.detail)}));
  }
  return list;
}

Json type_json(const DrawnType& drawn) {
  const Type& type = *drawn.type;
  const Reordering* smaller = drawn.smaller;
  Json entry = {{"name", printable(drawn.name)},
                {"size", type.size},
                {"padding", type.padding_bits.count()},
                {"best", smaller != nullptr ? smaller->size : type.size},
                {"place", printable(short_place(drawn.place))},
                {"line", drawn.line_size},
                {"rows", rows_json(drawn.rows)}};
  if (drawn.start_in_line != 0) entry["start"] = drawn.start_in_line;
  if (drawn.is_system) entry["system"] = true;
  if (smaller != nullptr)
    entry["reordered"] =
        rows_json(rows_in_order(type, smaller->members, smaller->moved, smaller->size));
  if (drawn.first_bytes != nullptr) {
    entry["bytes"] = hex(drawn.first_bytes->bytes);
    entry["missing"] = hex(drawn.first_bytes->missing);
  }
  return entry;
}

}  // namespace

std::vector<DrawnRow> drawn_members(const Type& record) {
  return rows_in_order(record, record.as_record()->members, {}, record.size);
}

std::string html_page(const std::string& title, std::span<const DrawnType> types) {
  Json entries = Json::array();
  for (const DrawnType& type : types) entries.push_back(type_json(type));
  const std::string data = json_line(
      {{"title", printable(title)}, {"drawn", kDrawnBytes}, {"types", std::move(entries)}});
  constexpr std::string_view kSlot = "/*DATA*/";
  const size_t slot = kPageTemplate.find(kSlot);
  std::string page(kPageTemplate.substr(0, slot));
  // With no "<" in the data, no name can end the script or start a tag.
  for (const char letter : data) letter == '<' ? page += "\\u003c" : page += letter;
  return page.append(kPageTemplate.substr(slot + kSlot.size()));
}

}  // namespace padlens
