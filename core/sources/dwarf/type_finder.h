// Finds types by name or by a debugger's sketch of them, and decides how much to index for that.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>

#include "sources/debug_info.h"
#include "sources/dwarf/type_reader.h"

namespace padlens {

class TypeFinder {
 public:
  TypeFinder(const Units& units, TypeReader& types, const DebugInfoOptions& options)
      : units_(units), types_(types), options_(options) {}

  // `unit` is the one in scope.
  std::vector<FoundType> by_name(const NameQuery& query, std::optional<size_t> unit);
  const Type* by_sketch(const TypeSketch& sketch, std::optional<size_t> unit);
  // The one layout that has this qualified name; null if there is none, or several.
  const Type* definition_of(const std::string& name);
  std::vector<Dwarf_Die> variables(const NameQuery& query, std::optional<size_t> unit);
  // Those outside functions.
  std::vector<Dwarf_Die> all_variables();
  std::vector<FoundType> records(TypeSource::NameFilter is_wanted);
  // In Rust, a pointer to an unsized type has a length or a vtable too, and so is a struct.
  bool has_wide_pointer_to(const std::string& name);
  std::vector<const Type*> unions();
  std::vector<FoundType> enums();
  std::vector<std::string> names(bool of_variables);
  const std::string& damage() const { return damage_; }

 private:
  using Entries = std::vector<const Catalog::Entry*>;

  // A record with no name that a typedef stands for, or is an array of or a pointer to.
  struct Nameless {
    const Catalog::Entry* typedef_entry;
    Dwarf_Die record;
    bool is_indirect;
  };

  std::optional<Nameless> nameless_behind(const Catalog::Entry& entry) const;
  void add_typedefs(const Entries& typedefs, std::vector<FoundType>& found);
  void add_nameless(std::vector<Nameless> all, std::vector<FoundType>& found);
  const Catalog& everything();
  const Catalog& keep(const CatalogFilter& filter);
  const Catalog& outside_functions(const std::string& leaf);
  Entries with_leaf(const std::string& leaf);
  Entries with_leaf_in(const std::string& leaf, size_t unit);
  std::vector<FoundType> best_types(const Entries& entries, const NameQuery& query);
  void keep_distinct(std::vector<FoundType>& found) const;
  const Type* type_for(const Catalog::Entry& entry) {
    return types_.read(units_.die_at(entry.die));
  }

  const Units& units_;
  TypeReader& types_;
  const DebugInfoOptions& options_;
  std::deque<Catalog> catalogs_;
  const Catalog* everything_ = nullptr;
  std::map<std::string, const Catalog*> by_leaf_;
  std::vector<std::optional<KeptOutline>> kept_outlines_;
  std::map<size_t, const Catalog*> by_unit_;
  std::set<std::string> defined_leaves_;
  absl::flat_hash_map<std::string, Entries> definitions_;
  std::optional<absl::flat_hash_set<std::string_view>> behind_wide_pointers_;
  std::string damage_;
};

}  // namespace padlens
