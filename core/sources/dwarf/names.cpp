#include "sources/dwarf/names.h"

#include <absl/cleanup/cleanup.h>

#include <filesystem>

#include "model/type_name.h"
#include "sources/dwarf/attributes.h"
#include "sources/languages.h"
#include "support/limits.h"

namespace padlens {
namespace {

std::string template_value_text(Dwarf_Die& parameter, const std::string& type) {
  const uint64_t value = number_of(parameter, DW_AT_const_value).value_or(0);
  if (type == "bool") return value != 0 ? "true" : "false";
  if (type == "char" && value >= ' ' && value <= '~')
    return fmt::format("'{:c}'", static_cast<char>(value));
  const bool is_unsigned = type.starts_with("unsigned");
  const std::string number =
      is_unsigned ? std::to_string(value) : std::to_string(static_cast<int64_t>(value));
  if (!type.ends_with("int") && !type.ends_with("long")) return fmt::format("({}){}", type, number);
  return number + (is_unsigned ? "U" : "") +
         (type.ends_with("long long") ? "LL"
          : type.ends_with("long")    ? "L"
                                      : "");
}

Dwarf_Die unit_die_of(Dwarf_Die& die) {
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? unit : die;
}

}  // namespace

std::vector<std::optional<uint64_t>> array_bounds(Dwarf_Die& array) {
  std::vector<std::optional<uint64_t>> bounds;
  uint8_t address_size = 0;
  Dwarf_Die unit;
  dwarf_diecu(&array, &unit, &address_size, nullptr);
  Dwarf_Sword first_index = 0;
  dwarf_default_lower_bound(dwarf_srclang(&unit), &first_index);
  for_each_child(array, [&](Dwarf_Die& range) {
    if (tag_of(range) == DW_TAG_enumeration_type || tag_of(range) == DW_TAG_generic_subrange)
      bounds.emplace_back();
    if (tag_of(range) != DW_TAG_subrange_type) return;
    std::optional<uint64_t> count = number_of(range, DW_AT_count);
    if (const auto upper = number_of(range, DW_AT_upper_bound)) {
      // An upper bound of -1, in the target's word size, is how gcc writes [0].
      count = *upper == UINT32_MAX && address_size == 4
                  ? 0
                  : *upper + 1 - number_of(range, DW_AT_lower_bound).value_or(first_index);
    }
    bounds.push_back(count == UINT64_MAX ? std::nullopt : count);
  });
  if (bounds.empty()) bounds.emplace_back();
  return bounds;
}

Dwarf_Die past_signature(Dwarf_Die die) {
  return has(die, DW_AT_signature) ? die_of(die, DW_AT_signature).value_or(die) : die;
}

Language DieNames::language(Dwarf_Die& die) {
  std::optional<Language>& known = facts_[units_.index_of(address_of(die))].language;
  if (known) return *known;
  Dwarf_Die unit = unit_die_of(die);
  if (const auto code = number_of(unit, DW_AT_language)) return *(known = language_of_code(*code));
  // A `dwz` partial unit has no language. It is C only if the whole program is.
  Language likeliest = Language::kC;
  for (const Unit& other : units_.all()) {
    Dwarf_Die top = units_.die_at(other.first_die);
    const auto code = number_of(top, DW_AT_language);
    if (code && *code != DW_LANG_Mips_Assembler && likeliest != Language::kCxx &&
        language_of_code(*code) != Language::kC)
      likeliest = language_of_code(*code);
  }
  for (size_t other = 0; other < facts_.size(); ++other) {
    Dwarf_Die top = units_.die_at(units_.all()[other].first_die);
    if (!has(top, DW_AT_language)) facts_[other].language = likeliest;
  }
  return *(known = likeliest);
}

std::string_view DieNames::producer(Dwarf_Die& die) {
  std::optional<std::string_view>& known = facts_[units_.index_of(address_of(die))].producer;
  Dwarf_Die unit = unit_die_of(die);
  if (!known) known = text_of(unit, DW_AT_producer);
  return *known;
}

void DieNames::use_outlines_of(const Catalog& catalog) {
  for (size_t unit = 0; unit < facts_.size(); ++unit) {
    if (!facts_[unit].outline) facts_[unit].outline = catalog.outline_of(unit);
  }
}

const Outline& DieNames::outline_for(Dwarf_Die& die) {
  const size_t index = units_.index_of(address_of(die));
  if (!facts_[index].outline) {
    const auto outline = std::make_shared<Outline>();
    facts_[index].outline = outline;
    outline->read(skipper_, units_.all()[index], true);
  }
  return *facts_[index].outline;
}

std::string DieNames::qualified(Dwarf_Die& die) {
  std::string name(text_of(die, DW_AT_name));
  if (name.empty() || is_c(die)) return name;
  const Outline& outline = outline_for(die);
  const Outline::Item* item = outline.find(address_of(die));
  if (item == nullptr) return name;
  if (!outline.has_simple_names()) return outline.prefix(item->scope) + name;
  const auto arguments_of = [&](DieAddress address) {
    Dwarf_Die record = units_.die_at(address);
    return missing_arguments(record);
  };
  return outline.prefix(item->scope, arguments_of) + name + missing_arguments(die);
}

std::string DieNames::missing_arguments(Dwarf_Die& die) {
  if (text_of(die, DW_AT_name).ends_with('>')) return "";
  if (const auto [known, is_new] = arguments_.try_emplace(address_of(die)); !is_new)
    return known->second;
  ++argument_depth_;
  const absl::Cleanup leave = [&] { --argument_depth_; };
  if (argument_depth_ > limits::kTypeNesting)
    fail("template arguments nest more than {} levels deep", limits::kTypeNesting);
  std::optional<std::string> list;
  spell_arguments(die, list);
  return arguments_[address_of(die)] =
             list ? fmt::format("<{}{}>", *list, list->ends_with('>') ? " " : "") : "";
}

// As clang spells them in a full name. `list` stays unset if there is no parameter at all.
void DieNames::spell_arguments(Dwarf_Die& parent, std::optional<std::string>& list) {
  for_each_child(parent, [&](Dwarf_Die& child) {
    const int tag = tag_of(child);
    std::string argument;
    if (tag == DW_TAG_template_type_parameter) {
      argument = spell(die_of(child, DW_AT_type), 1).joined();
    } else if (tag == DW_TAG_GNU_template_template_param) {
      argument = text_of(child, DW_AT_GNU_template_name);
    } else if (tag == DW_TAG_template_value_parameter) {
      argument = template_value_text(child, spell(die_of(child, DW_AT_type), 1).joined());
    } else if (tag != DW_TAG_GNU_template_parameter_pack || tag_of(parent) == tag) {
      return;
    }
    if (!list) list.emplace();
    if (tag == DW_TAG_GNU_template_parameter_pack) return spell_arguments(child, list);
    *list += (list->empty() ? "" : ", ") + argument;
  });
}

Declarator DieNames::spell(std::optional<Dwarf_Die> die, unsigned depth) {
  if (!die) return {"void", ""};
  // A type that no other refers to yet is spelled only this once.
  const bool is_shared = depth > 0;
  if (const auto known = is_shared ? spelled_.find(address_of(*die)) : spelled_.end();
      known != spelled_.end())
    return known->second;
  if (depth > limits::kTypeNesting) {
    fail("a type refers to itself, or nests more than {} levels deep", limits::kTypeNesting);
  }
  Dwarf_Die definition = past_signature(*die);
  Declarator spelled = spell_once(definition, depth + 1);
  if (spelled.before.size() + spelled.after.size() > limits::kNameLength) {
    fail("a type's name is longer than the limit of {} bytes", limits::kNameLength);
  }
  if (is_shared) spelled_[address_of(*die)] = spelled;
  return spelled;
}

Declarator DieNames::spell_named(Dwarf_Die& die, std::string_view keyword) {
  std::string name = qualified(die);
  if (name.empty()) return {fmt::format("(anonymous {})", keyword), ""};
  if (is_c(die)) name.insert(0, " ").insert(0, keyword);
  return {std::move(name), ""};
}

Declarator DieNames::spell_function(Dwarf_Die& die, unsigned depth) {
  std::string parameters;
  std::string qualifiers;
  for_each_child(die, [&](Dwarf_Die& child) {
    if (has(child, DW_AT_artificial) &&
        spell(die_of(child, DW_AT_type), depth).before.starts_with("const "))
      qualifiers = " const";
    const bool is_rest = tag_of(child) == DW_TAG_unspecified_parameters;
    if (is_rest ? parameters.empty() && is_c(die)
                : tag_of(child) != DW_TAG_formal_parameter || has(child, DW_AT_artificial)) {
      return;
    }
    if (!parameters.empty()) parameters += ", ";
    parameters += is_rest ? "..." : spell(die_of(child, DW_AT_type), depth).joined();
  });
  if (parameters.empty() && has(die, DW_AT_prototyped) && is_c(die)) parameters = "void";
  Declarator result = spell(die_of(die, DW_AT_type), depth);
  if (has(die, DW_AT_reference)) qualifiers += " &";
  if (has(die, DW_AT_rvalue_reference)) qualifiers += " &&";
  result.after.insert(0, fmt::format("({}){}", parameters, qualifiers));
  return result;
}

// Nothing for a type that is spelled as in C++.
std::optional<Declarator> DieNames::spell_rust(Dwarf_Die& die, unsigned depth) {
  const int tag = tag_of(die);
  if (tag != DW_TAG_pointer_type && tag != DW_TAG_array_type) return std::nullopt;
  if (has(die, DW_AT_name)) return Declarator{std::string(text_of(die, DW_AT_name))};
  const std::string target = spell(die_of(die, DW_AT_type), depth).joined();
  return Declarator{tag == DW_TAG_pointer_type
                        ? "*const " + target
                        : fmt::format("[{}; {}]", target, array_bounds(die).front().value_or(0))};
}

Declarator DieNames::spell_once(Dwarf_Die& die, unsigned depth) {
  if (auto rust = language(die) == Language::kRust ? spell_rust(die, depth) : std::nullopt)
    return std::move(*rust);
  const auto target = [&] { return spell(die_of(die, DW_AT_type), depth); };
  switch (tag_of(die)) {
    case DW_TAG_structure_type:
      return spell_named(die, "struct");
    case DW_TAG_class_type:
      return spell_named(die, "class");
    case DW_TAG_union_type:
      return spell_named(die, "union");
    case DW_TAG_enumeration_type:
      return spell_named(die, "enum");
    case DW_TAG_typedef:
    case DW_TAG_template_alias:
      return {qualified(die), ""};
    case DW_TAG_pointer_type:
      return point_to(target(), "*");
    case DW_TAG_reference_type:
      return point_to(target(), "&");
    case DW_TAG_rvalue_reference_type:
      return point_to(target(), "&&");
    case DW_TAG_ptr_to_member_type:
      return point_to(target(), spell(die_of(die, DW_AT_containing_type), depth).joined() + "::*");
    case DW_TAG_const_type:
      return qualify(target(), "const");
    case DW_TAG_volatile_type:
      return qualify(target(), "volatile");
    case DW_TAG_restrict_type:
      return qualify(target(), "__restrict");
    case DW_TAG_atomic_type:
      return qualify(target(), "_Atomic");
    case kPointerAuthenticationTag:
      return qualify(target(), "__ptrauth");
    case DW_TAG_immutable_type:
    case DW_TAG_shared_type:
    case DW_TAG_packed_type:
      return target();
    case DW_TAG_subroutine_type:
      return spell_function(die, depth);
    case DW_TAG_array_type: {
      Declarator element = target();
      std::string bounds;
      for (const auto& count : array_bounds(die))
        bounds += count ? fmt::format("[{}]", *count) : "[]";
      element.after.insert(0, bounds);
      return element;
    }
    default: {
      const std::string_view name = text_of(die, DW_AT_name);
      if (name.starts_with("complex ")) return {fmt::format("_C{}", name.substr(1)), ""};
      if ((language(die) > Language::kCxx && !name.empty()) || name.contains("_BitInt"))
        return {std::string(name), ""};
      return {name.empty() ? "?" : canonical_name(name), ""};
    }
  }
}

std::string DieNames::signature_of(Dwarf_Die& function) {
  const std::string name(text_of(function, DW_AT_name));
  const std::string symbol = demangled(text_of(
      function, has(function, DW_AT_linkage_name) ? DW_AT_linkage_name : DW_AT_MIPS_linkage_name));
  const size_t at = symbol.rfind("::" + name + "(");
  return at != std::string::npos ? symbol.substr(at + 2) : name + spell_function(function, 1).after;
}

SourceLine DieNames::declared_at(Dwarf_Die& die) {
  return place_in(die, DW_AT_decl_file, DW_AT_decl_line);
}

SourceLine DieNames::called_at(Dwarf_Die& die) {
  return place_in(die, DW_AT_call_file, DW_AT_call_line);
}

SourceLine DieNames::place_in(Dwarf_Die& die, unsigned file_attribute, unsigned line_attribute) {
  const size_t index = units_.index_of(address_of(die));
  std::optional<std::vector<std::string>>& files = facts_[index].files;
  if (!files) {
    files.emplace();
    const Unit& unit = units_.all()[index];
    try {
      files = skipper_.files(skipper_.enter(unit.skeleton != nullptr ? *unit.skeleton : unit));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a type is whole without its place.
    }
  }
  const uint64_t file = number_of(die, file_attribute).value_or(UINT64_MAX);
  if (file >= files->size()) return {};
  std::string& path = (*files)[file];
  if (&path != std::exchange(last_path_, &path) && (path.contains("./") || path.contains("//")))
    path = std::filesystem::path(path).lexically_normal();
  return {path, static_cast<uint32_t>(number_of(die, line_attribute).value_or(0))};
}

}  // namespace padlens
