#include "output/html.h"

#include <fmt/compile.h>

#include "output/words.h"
#include "page_template.h"

namespace padlens {
namespace {

Json printable_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(printable(text));
  return list;
}

}  // namespace

WebPage::WebPage(const std::string& title)
    : data_({{"title", printable(title)},
             {"overview", Json::array()},
             {"types", Json::array()},
             {"texts", Json::array()}}) {
  number_of("");
}

// Names recur in thousands of rows, so each text stands once and rows have its number.
size_t WebPage::number_of(const std::string& text) {
  const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size());
  if (is_new) data_["texts"].push_back(printable(text));
  return entry->second;
}

// The page unpacks only the type that it shows. See `unpack` there.
std::string WebPage::packed(const Drawing& drawing) {
  std::string text;
  for (const DrawnRow& row : drawing.rows) {
    const auto [known, is_new] = type_numbers_.try_emplace(row.type);
    if (is_new && row.type != nullptr && !row.type->is_anonymous) {
      const Type& inner = row.type->innermost();
      known->second = {
          number_of(short_type_name(users_name(*row.type))),
          inner.record ? number_of(inner.is_anonymous ? row.type->name : inner.name) : 0};
    }
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}{},{:d},{},{},{},{},{},{},{}"),
                   text.empty() ? "" : ";", std::to_underlying(row.kind), row.is_moved, row.depth,
                   row.range.offset.count(), row.range.size.count(), number_of(row.name),
                   known->second.first, known->second.second, number_of(row.detail));
  }
  return text;
}

void WebPage::add(const DrawnType& drawn) {
  const Type& type = *drawn.type;
  Json entry = {{"name", printable(drawn.name)},
                {"size", type.size},
                {"align", type.align},
                {"padding", type.padding_bits.count()},
                {"best", drawn.reordered ? drawn.reordered->size : type.size},
                {"place", printable(short_place(place_of(type)))},
                {"line", drawn.line_size},
                {"rows", packed(drawn.present)}};
  if (const std::string brief = short_type_name(drawn.name); brief != drawn.name)
    entry["brief"] = printable(brief);
  if (!drawn.other_names.empty()) entry["aliases"] = printable_list(drawn.other_names);
  if (!drawn.notes.empty()) entry["notes"] = printable_list(drawn.notes);
  if (drawn.start_in_line != 0) entry["start"] = drawn.start_in_line;
  if (drawn.is_system) entry["system"] = true;
  if (drawn.count) entry["count"] = *drawn.count;
  if (drawn.reordered) entry["reordered"] = packed(*drawn.reordered);
  if (drawn.first_bytes != nullptr) {
    entry["bytes"] = hex(drawn.first_bytes->bytes);
    entry["missing"] = hex(drawn.first_bytes->missing);
  }
  data_["types"].push_back(std::move(entry));
}

void WebPage::add(const OverviewTable& table) {
  Json rows = Json::array();
  for (const OverviewTable::Row& row : table.rows)
    rows.push_back({{"cells", printable_list(row.cells)},
                    {"type", printable(row.type)},
                    {"share", row.share}});
  data_["overview"].push_back({{"heading", printable(table.heading)},
                               {"titles", table.titles},
                               {"texts", table.text_columns},
                               {"rows", std::move(rows)},
                               {"notes", printable_list(table.notes)}});
}

std::string WebPage::text() const {
  constexpr std::string_view kSlot = "/*DATA*/";
  const size_t slot = kPageTemplate.find(kSlot);
  std::string page(kPageTemplate.substr(0, slot));
  // With no "<" in the data, no name can end the script or start a tag.
  for (const char letter : json_line(data_)) letter == '<' ? page += "\\u003c" : page += letter;
  return page.append(kPageTemplate.substr(slot + kSlot.size()));
}

}  // namespace padlens
