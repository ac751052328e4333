#include "output/html.h"

#include <fmt/format.h>

#include "abi/smallest_order.h"
#include "model/holders.h"
#include "output/json.h"
#include "page_template.h"

namespace padlens {
namespace {

// The page draws no more than this of a type.
constexpr uint64_t kDrawnBytes = 4096;

// Rows are arrays, as keys would be most of a large page: name, type, offset, size, kind, detail.
Json row_json(const std::string& name, const std::string& type, BitRange range,
              std::string_view kind, const std::string& detail) {
  return Json::array({printable(name), printable(type), range.offset.count(), range.size.count(),
                      kind, printable(detail)});
}

Json rows_of(std::span<const Member> members, const std::vector<bool>& moved, uint64_t size,
             const Type& type) {
  Json rows = Json::array();
  for (size_t i = 0; const Member& member : members) {
    const bool is_moved = i < moved.size() && moved[i];
    ++i;
    if (member.offset.floor_bytes() >= kDrawnBytes || member.size.is_zero()) continue;
    const bool is_unknown = member.type->innermost().kind == Kind::kOpaque;
    rows.push_back(row_json(label_of(member), short_type_name(member.type->name), member.range(),
                            is_unknown ? "unknown"
                            : is_moved ? "moved"
                                       : "member",
                            ""));
  }
  Type arranged = type.bare();
  arranged.size = size;
  arranged.record = std::make_shared<Record>(Record{.members = {members.begin(), members.end()}});
  for (const BitRange hole :
       runs_of(Coverage().masks(arranged, 0, std::min(size, kDrawnBytes)).padding, 0,
               type.target->order)) {
    rows.push_back(row_json("padding", "", hole, "padding", ""));
  }
  return rows;
}

Json entry_json(const std::string& name, const Type& type, std::optional<uint64_t> best,
                const SourceLine& place, uint32_t line_size, bool fewest_moves) {
  Json entry = {{"name", printable(name)},
                {"size", type.size},
                {"padding", type.padding_bits.count()},
                {"best", best.value_or(type.size)},
                {"place", printable(short_place(place))},
                {"line", line_size}};
  if (best.value_or(type.size) < type.size && type.as_record() != nullptr) {
    const Reordering smaller = reorder(type, {.fewest_moves = fewest_moves});
    entry["reordered"] = rows_of(smaller.members, smaller.moved, smaller.size, type);
  }
  return entry;
}

std::string page_with(const std::string& title, Json entries) {
  const std::string data = json_line(
      {{"title", printable(title)}, {"drawn", kDrawnBytes}, {"types", std::move(entries)}});
  constexpr std::string_view kSlot = "/*DATA*/";
  const size_t slot = kPageTemplate.find(kSlot);
  std::string page(kPageTemplate.substr(0, slot));
  // With no "<" in the data, no name can end the script or start a tag.
  for (const char letter : data) letter == '<' ? page += "\\u003c" : page += letter;
  return page.append(kPageTemplate.substr(slot + kSlot.size()));
}

}  // namespace

std::string scan_html(const std::vector<ScannedType>& types, const std::string& title,
                      const ShowOptions& options) {
  Json entries = Json::array();
  for (const ScannedType& scanned : types) {
    const Type& type = *scanned.type;
    Json entry = entry_json(scanned.name, type, scanned.best_size, scanned.place,
                            options.line_size(type), false);
    entry["system"] = scanned.is_system();
    entry["rows"] = rows_of(type.as_record()->members, {}, type.size, type);
    entries.push_back(std::move(entry));
  }
  return page_with(title, std::move(entries));
}

std::string tables_html(const std::vector<Table>& tables, const std::string& title) {
  Json entries = Json::array();
  for (const Table& table : tables) {
    const Object& object = table.object;
    const Type& type = *object.type;
    Json entry = entry_json(
        object.label.empty() ? type.name : fmt::format("{}: {}", object.label, type.name), type,
        best_size(type), place_of(type), table.line_size, true);
    entry["start"] = object.address.value_or(0) % table.line_size;
    if (object.content) {
      const Slice slice = object.content->slice(0, std::min(type.size, kDrawnBytes));
      entry["bytes"] = hex(slice.bytes);
      entry["missing"] = hex(slice.missing);
    }
    Json& rows = entry["rows"] = Json::array();
    for (const Row& row : table.rows) {
      if (row.kind == Row::Kind::kGroup || row.range.first_byte() >= kDrawnBytes ||
          row.range.size.is_zero())
        continue;
      const std::string_view kind = row.kind == Row::Kind::kPadding   ? "padding"
                                    : row.kind == Row::Kind::kUnused  ? "unused"
                                    : row.kind == Row::Kind::kUnknown ? "unknown"
                                                                      : "member";
      const std::string value = row.value.value_or(object.content ? "unavailable" : "");
      rows.push_back(row_json(
          row.name, row.type != nullptr ? short_type_name(row.type->name) : "", row.range, kind,
          std::string(
              trimmed(fmt::format("{} {} {}", value, fmt::join(row.alarms, ", "), row.remark)))));
    }
    entries.push_back(std::move(entry));
  }
  return page_with(title, std::move(entries));
}

}  // namespace padlens
