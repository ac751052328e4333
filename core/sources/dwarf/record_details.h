#pragma once

#include "sources/dwarf/names.h"

namespace padlens {

class DwarfRecordDetails final : public RecordDetails {
 public:
  DwarfRecordDetails(DieNames& names, const Dwarf_Die& record) : names_(names), record_(record) {}

  std::string unit() const override;
  std::string function() const override;
  std::vector<SourceLine> field_places() const override;
  std::vector<VirtualFunction> virtual_functions() const override;

 private:
  DieNames& names_;
  mutable Dwarf_Die record_;  // libdw keeps a cache in it.
};

}  // namespace padlens
