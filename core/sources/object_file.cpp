#include "sources/object_file.h"

#include <cxxabi.h>

#include <cstdlib>

namespace padlens {

const Symbol* ObjectFile::symbol_at(uint64_t address) {
  const std::vector<Symbol>& all = symbols();
  const auto after = std::ranges::upper_bound(all, address, {}, &Symbol::address);
  if (after == all.begin()) return nullptr;
  const Symbol& symbol = after[-1];
  return address - symbol.address < std::max<uint64_t>(symbol.size, 1) ? &symbol : nullptr;
}

const Symbol* ObjectFile::symbol_named(std::string_view name) {
  const Symbol* found = nullptr;
  for (const Symbol& symbol : symbols()) {
    const bool has_name = symbol.name.starts_with(name) &&
                          (symbol.name.size() == name.size() || symbol.name[name.size()] == '@');
    if (has_name && (found == nullptr || symbol.is_global)) found = &symbol;
  }
  return found;
}

std::string demangled(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : name;
}

}  // namespace padlens
