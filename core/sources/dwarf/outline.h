// The types and globals of one unit, with the namespaces and classes around them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sources/dwarf/skipper.h"

namespace padlens {

bool is_record_tag(unsigned tag);

class Outline {
 public:
  struct Item {
    DieAddress die;
    const char* name;  // Null if anonymous.
    uint32_t scope;
    uint16_t tag;
    bool is_declaration;
    bool is_variant = false;  // It is part of an enum with data, and no type of its own.
  };

  // What was read before any damage stays when this throws.
  void read(Skipper& skipper, const Unit& unit, bool enter_functions);

  const std::vector<Item>& items() const { return items_; }
  bool is_c() const { return is_c_; }
  const Item* find(DieAddress die) const;
  // Whether the names of templates lack their arguments, as with clang's -gsimple-template-names.
  bool has_simple_names() const { return has_simple_names_; }
  // "ns::Outer::", or "". `arguments_of` gives what the name of a class lacks.
  std::string prefix(uint32_t scope,
                     const std::function<std::string(DieAddress)>& arguments_of = {}) const;
  uint64_t hash_of_scope(uint32_t scope) const { return scopes_[scope].hash; }
  bool is_local(uint32_t scope) const { return scopes_[scope].is_local; }

 private:
  struct Scope {
    std::string_view name;
    uint32_t parent = 0;
    uint64_t hash = 0;
    bool is_local = false;
    DieAddress record = nullptr;
    bool has_variants = false;
  };

  const Item& add_item(const Skipper& skipper, DieAddress at, const RawDie& die, uint32_t scope);
  uint32_t add_scope(std::string_view name, uint32_t parent, DieAddress record = nullptr);

  std::vector<Item> items_;
  std::vector<Scope> scopes_;
  bool is_c_ = false;
  bool has_simple_names_ = false;
};

}  // namespace padlens
