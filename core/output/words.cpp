#include "output/words.h"

#include <fmt/core.h>

namespace padlens {

std::string amount_text(Bits amount) {
  if (amount.spare_bits() == 0) return counted(amount.floor_bytes(), "byte");
  const std::string bits = counted(amount.spare_bits(), "bit");
  return amount.floor_bytes() == 0
             ? bits
             : fmt::format("{} and {}", counted(amount.floor_bytes(), "byte"), bits);
}

std::string size_text(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes);
  std::string_view prefixes = "kMGTPE";
  for (; (amount /= 1000) >= 999.5; prefixes.remove_prefix(1)) {
  }
  return fmt::format("{:.{}f} {}B", amount,
                     amount < 9.995   ? 2
                     : amount < 99.95 ? 1
                                      : 0,
                     prefixes[0]);
}

std::string offset_text(Bits offset) {
  if (offset.spare_bits() == 0) return std::to_string(offset.floor_bytes());
  return fmt::format("{}:{}", offset.floor_bytes(), offset.spare_bits());
}

std::string short_place(const SourceLine& place) {
  return place.file.empty()
             ? ""
             : fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

std::string type_text(std::string_view name, const Page& page, Scopes scopes) {
  // Room for the columns or the words before it.
  constexpr size_t kMargin = 16;
  std::string text = short_type_name(name, scopes);
  for (unsigned depth = 4; depth > 0 && width_of(text) + kMargin > page.style().width;)
    text = short_type_name(name, scopes, --depth);
  return text;
}

}  // namespace padlens
