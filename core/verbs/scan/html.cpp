#include "output/html.h"

#include <ranges>

#include "verbs/scan/report.h"

namespace padlens {

std::string html_of(const ScanReport& report, std::span<const ScanDrawing> drawings,
                    const std::string& title) {
  std::vector<DrawnType> types;
  types.reserve(report.types.size());
  for (const auto& [scanned, drawing] : std::views::zip(report.types, drawings)) {
    types.push_back({.name = scanned.name,
                     .type = scanned.type,
                     .place = scanned.place,
                     .line_size = drawing.line_size,
                     .is_system = scanned.is_system,
                     .rows = drawn_members(*scanned.type),
                     .smaller = drawing.smaller_order ? &*drawing.smaller_order : nullptr});
  }
  return html_page(title, types);
}

}  // namespace padlens
