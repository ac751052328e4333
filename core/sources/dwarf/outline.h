// The types and globals of one unit, with the namespaces and classes around them.
#pragma once

#include <string>
#include <vector>

#include "sources/dwarf/skipper.h"

namespace padlens {

bool is_record_tag(unsigned tag);
bool is_c_language(uint64_t language);

class Outline {
 public:
  struct Item {
    DieAddress die;
    const char* name;  // Null if anonymous.
    uint32_t scope;
    uint16_t tag;
    bool is_declaration;
  };

  // What was read before any damage stays when this throws.
  void read(Skipper& skipper, const Unit& unit, bool enter_functions);

  const std::vector<Item>& items() const { return items_; }
  bool is_c() const { return is_c_; }
  const Item* find(DieAddress die) const;
  // "ns::Outer::", or "".
  std::string prefix(uint32_t scope) const;
  uint64_t hash_of_scope(uint32_t scope) const { return scopes_[scope].hash; }
  bool is_local(uint32_t scope) const { return scopes_[scope].is_local; }

 private:
  struct Scope {
    std::string_view name;
    uint32_t parent = 0;
    uint64_t hash = 0;
    bool is_local = false;
  };

  const Item& add_item(const Skipper& skipper, DieAddress at, const RawDie& die, uint32_t scope);
  uint32_t add_scope(std::string_view name, uint32_t parent);

  std::vector<Item> items_;
  std::vector<Scope> scopes_;
  bool is_c_ = false;
};

}  // namespace padlens
