#include "value/graph/vtable_index.h"

#include "value/dynamic_type.h"
#include "value/graph/roots.h"

namespace padlens {

VtableIndex::VtableIndex(Program& program, AddressSpace& space, Shapes& shapes)
    : program_(program), space_(space), shapes_(shapes) {
  for (size_t i = 0; i < program_.module_count(); ++i) {
    Module& module = program_.module(i);
    if (!module.bias || !is_counted(module)) continue;
    for (const Symbol& symbol : module.file().symbols()) {
      if (symbol.name.starts_with("_ZTV"))
        ranges_.push_back(
            {symbol.address + *module.bias, symbol.address + *module.bias + symbol.size + 1});
    }
  }
  std::ranges::sort(ranges_, {}, &AddressRange::begin);
}

VtableIndex::Vtable VtableIndex::at(uint64_t pointer) {
  const auto [entry, is_new] = known_.try_emplace(pointer);
  if (const auto owner =
          is_new ? owner_of_vtable(pointer, program_.module(0).file().target(), space_, program_)
                 : std::nullopt;
      owner && owner->type != nullptr) {
    entry->second = {&shapes_.of(*owner->type), owner->offset};
  }
  return entry->second;
}

bool VtableIndex::covers(uint64_t pointer) const {
  if (ranges_.empty() || pointer < ranges_.front().begin || pointer >= ranges_.back().end)
    return false;
  return std::ranges::upper_bound(ranges_, pointer, {}, &AddressRange::begin)[-1].contains(pointer);
}

}  // namespace padlens
