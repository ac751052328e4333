// Builds model types from DIEs, through libdw, as they are asked for.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <set>

#include "sources/dwarf/catalog.h"
#include "sources/dwarf/names.h"

namespace padlens {

class TypeReader {
 public:
  // Finds the definition of a record or enum that a unit only declares; null if there is none.
  using Completer = std::function<const Type*(const std::string& name)>;

  // Whether the Rust struct of this name ends in a slice, a str or a trait object.
  using UnsizedTest = std::function<bool(const std::string& name)>;

  TypeReader(ElfFile& file, const Units& units, Completer complete, UnsizedTest is_unsized)
      : file_(file),
        units_(units),
        names_(units),
        complete_(std::move(complete)),
        is_unsized_(std::move(is_unsized)) {}

  // Never fails on bad debug info: a damaged type comes back opaque, with the cause.
  const Type* read(Dwarf_Die die);
  // The type that DW_AT_type names.
  const Type* type_of(Dwarf_Die& die);
  // With a catalog, each distinct definition is built once, whatever unit it is met in.
  void use_catalog(const Catalog& catalog) {
    catalog_ = &catalog;
    by_entry_.resize(catalog.entries().size());
    names_.use_outlines_of(catalog);
  }

  // For each entry of the catalog, its type if it is a named record and that was built. Each thread
  // has a reader of its own, and the others leave to this one whatever needs more than the DIEs.
  std::vector<const Type*> read_records_in_parallel(Progress& progress);

  DieNames& names() { return names_; }
  const std::set<std::string>& damage() const { return damage_; }
  bool has_incomplete_types() const { return has_incomplete_types_; }

 private:
  struct Helper {
    std::unique_ptr<Units> units;
    std::unique_ptr<TypeReader> reader;
  };
  // Not an Error, which would be taken for damage.
  struct NotForHelpers {};

  void need_main_reader() const {
    if (is_helping_) throw NotForHelpers();
  }
  const Type* build_once(Dwarf_Die& die);
  const Type* build(Dwarf_Die& die);
  Type draft(Dwarf_Die& die, Kind kind);
  const Type* add_scalar(Type type);
  const Type* read_base(Dwarf_Die& die);
  void read_complex(Dwarf_Die& die, Type& type, bool is_float);
  FloatFormat float_format(Dwarf_Die& die, std::string_view name, uint64_t size);
  const Type* read_unmodelled(Dwarf_Die& die, std::string why);
  const Type* read_pointer(Dwarf_Die& die);
  const Type* read_alias(Dwarf_Die& die);
  const Type* read_array(Dwarf_Die& die);
  const Type* read_enum(Dwarf_Die& die);
  const Type* read_declaration(Dwarf_Die& die);
  const Type* read_record(Dwarf_Die& die);
  void read_member(Dwarf_Die& die, Type& type);
  void read_inheritance(Dwarf_Die& die, Type& type);
  void find_unsized_tail(Type& type);
  // Makes `type` an enum with data.
  void read_variant_part(Dwarf_Die& die, Type& type);
  // The members among the children of `die`, as a record like `outer`.
  const Type* read_variant(Dwarf_Die& die, const Type& outer);
  void add_variant_part(Dwarf_Die& die, Type& type);
  const Type* damaged(std::string_view whole_name, const std::string& cause);

  ElfFile& file_;
  const Units& units_;
  DieNames names_;
  Completer complete_;
  UnsizedTest is_unsized_;
  const Catalog* catalog_ = nullptr;
  TypeArena arena_;
  // Null while a type is being built, which is how a cycle shows.
  absl::flat_hash_map<DieAddress, const Type*> by_die_;
  std::vector<const Type*> by_entry_;
  std::vector<Helper> helpers_;
  std::vector<const Type*> records_by_entry_;
  bool is_helping_ = false;
  unsigned depth_ = 0;
  std::set<std::string> damage_;
  bool has_incomplete_types_ = false;
};

}  // namespace padlens
