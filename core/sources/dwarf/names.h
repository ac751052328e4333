// Names and places of DIEs: qualified names, C declarators, source files.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "model/declarator.h"
#include "model/type.h"
#include "sources/dwarf/catalog.h"

namespace padlens {

class DieNames {
 public:
  explicit DieNames(const Units& units) : units_(units), facts_(units.all().size()) {}

  void use_outlines_of(const Catalog& catalog);
  Language language(Dwarf_Die& die);
  bool is_c(Dwarf_Die& die) { return language(die) == Language::kC; }
  // The compiler of the DIE's unit, with any options that it has recorded.
  std::string_view producer(Dwarf_Die& die);
  bool is_from_clang(Dwarf_Die& die) { return producer(die).contains("clang"); }

  // Empty if anonymous.
  std::string qualified(Dwarf_Die& die);
  // No DIE means void.
  Declarator spell(std::optional<Dwarf_Die> die, unsigned depth = 0);
  // "draw(int) const". It has no typedefs, so that a new name for a type does not change it.
  std::string signature_of(Dwarf_Die& function);
  SourceLine declared_at(Dwarf_Die& die);
  // Of an inlined call.
  SourceLine called_at(Dwarf_Die& die);

 private:
  struct UnitFacts {
    std::optional<Language> language;
    std::optional<std::string_view> producer;
    std::shared_ptr<const Outline> outline;
    std::optional<std::vector<std::string>> files;
  };

  SourceLine place_in(Dwarf_Die& die, unsigned file_attribute, unsigned line_attribute);
  const Outline& outline_for(Dwarf_Die& die);
  // "<int, 3>", for a template whose name lacks its arguments. Otherwise "".
  std::string missing_arguments(Dwarf_Die& die);
  void spell_arguments(Dwarf_Die& parent, std::optional<std::string>& list);
  Declarator spell_once(Dwarf_Die& die, unsigned depth);
  Declarator spell_named(Dwarf_Die& die, std::string_view keyword);
  std::optional<Declarator> spell_rust(Dwarf_Die& die, unsigned depth);
  Declarator spell_function(Dwarf_Die& die, unsigned depth);

  const Units& units_;
  Skipper skipper_;
  std::vector<UnitFacts> facts_;
  absl::flat_hash_map<DieAddress, Declarator> spelled_;
  absl::flat_hash_map<DieAddress, std::string> arguments_;
  const std::string* last_path_ = nullptr;  // It is in normal form.
  unsigned argument_depth_ = 0;
};

// The bounds of an array DIE, outermost first; none where a bound is absent or not constant.
std::vector<std::optional<uint64_t>> array_bounds(Dwarf_Die& array);
// The definition in a type unit, if `die` only stands for one.
Dwarf_Die past_signature(Dwarf_Die die);

}  // namespace padlens
