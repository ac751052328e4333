#include "verbs/reorder/rust_source.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "model/type_name.h"
#include "support/text.h"

namespace padlens {
namespace {

// A path in the struct's own crate starts with `crate`, and the prelude's types need none.
std::string rust_spelling(const Type& type, const Type& owner) {
  const std::string own_crate = owner.name.substr(0, owner.name.find("::")) + "::";
  std::string text = absl::StrReplaceAll(type.name, {{", alloc::alloc::Global>", ">"},
                                                     {"alloc::string::", ""},
                                                     {"alloc::vec::", ""},
                                                     {"alloc::boxed::", ""},
                                                     {"core::option::", ""},
                                                     {"core::result::", ""},
                                                     {"alloc::", "std::"}});
  for (size_t at = 0; (at = text.find(own_crate, at)) != std::string::npos; ++at) {
    if (at == 0 || (!is_identifier_char(text[at - 1]) && text[at - 1] != ':'))
      text.replace(at, own_crate.size(), "crate::");
  }
  return absl::StrReplaceAll(text, {{"&", "&'static "}});
}

bool is_rust_keyword(std::string_view word) {
  constexpr std::string_view kWords =
      " abstract as async await become box break const continue do dyn else enum extern false "
      "final fn for gen if impl in let loop macro match mod move mut override priv pub ref return "
      "static struct trait true try type typeof unsafe unsized use virtual where while yield ";
  return kWords.contains(fmt::format(" {} ", word));
}

}  // namespace

std::string rust_source(const Reordering& reordering, bool names_holes) {
  const Type& type = reordering.type.bare();
  const uint32_t pack = type.record->rules.value_or(Rules()).pack;
  const std::string_view name = leaf_name(type.name);
  const bool is_tuple = !type.record->members.empty() && type.record->members.front().name == "__0";
  const auto label = [&](const std::string& field) {
    return is_tuple ? "" : fmt::format("{}{}: ", is_rust_keyword(field) ? "r#" : "", field);
  };
  std::string text = "#[repr(C";
  if (pack != 0) text += fmt::format(", packed({})", pack);
  if (type.explicit_align != 0) text += fmt::format(", align({})", type.explicit_align);
  text += fmt::format(")]\n{} {}{}\n", type.record->keyword(), name, is_tuple ? "(" : " {");
  Bits end;
  unsigned holes = 0;
  const auto name_hole = [&](Bits next) {
    if (names_holes && end < next && !type.record->is_union())
      text += fmt::format("    {}[u8; {}],\n", label(fmt::format("padding{}", holes++)),
                          (next - end).floor_bytes());
  };
  for (size_t i = 0; const Member& member : reordering.members) {
    name_hole(member.offset);
    text += fmt::format(
        "    {}{}{},{}\n", member.access == Access::kPublic ? "pub " : "", label(member.name),
        rust_spelling(*member.type, type),
        reordering.moved[i++] ? fmt::format("  // moved to {}", member.offset.floor_bytes()) : "");
    end = member.range().end();
  }
  name_hole(Bits::of_bytes(reordering.size));
  text += is_tuple ? ");\n" : "}\n";
  // A struct that ends in a slice has no size.
  if (!reordering.members.empty() && reordering.members.back().type->is_flexible) return text;
  return text + fmt::format("const _: () = assert!(core::mem::size_of::<{}>() == {});\n", name,
                            reordering.size);
}

}  // namespace padlens
