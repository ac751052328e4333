// Variables and where they are: scopes and location expressions.
#pragma once

#include "sources/debug_info.h"
#include "sources/dwarf/type_reader.h"

namespace padlens {

class VariableReader {
 public:
  VariableReader(ElfFile& file, const Units& units, TypeReader& types)
      : file_(file), units_(units), types_(types) {}

  // The unit that describes `pc`; for split DWARF, the split one.
  std::optional<Dwarf_Die> unit_at(uint64_t pc);
  SourceLine line_at(uint64_t pc);

  Variable global(Dwarf_Die die);
  // Those whose location gives this kind of place.
  std::vector<Variable> globals(std::optional<uint64_t> Variable::* kind);
  // With `only` given, no other variable's type is built.
  std::vector<Variable> locals(const Frame& given, uint64_t bias, std::string_view only = {});
  // The innermost type of this name that the function at `pc` defines; null if there is none.
  const Type* local_type(std::string_view name, uint64_t pc);
  std::vector<FrameSlot> frame_slots(uint64_t pc);

 private:
  struct CodeRange {
    AddressRange range;
    Dwarf_Die die;
  };
  using CodeRanges = std::vector<CodeRange>;

  static void add_ranges(Dwarf_Die& die, CodeRanges& ranges);
  static std::optional<Dwarf_Die> find(const CodeRanges& ranges, uint64_t pc);
  std::optional<Dwarf_Die> function_at(uint64_t pc);

  ElfFile& file_;
  const Units& units_;
  TypeReader& types_;
  std::optional<CodeRanges> unit_ranges_;
  absl::flat_hash_map<DieAddress, CodeRanges> function_ranges_;
};

}  // namespace padlens
