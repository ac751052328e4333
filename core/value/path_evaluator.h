// Follows a variable path through types and memory, as a debugger would. It only ever reads.
//
// It fails with NeedsDebugger where a step would take more than that, as a class's own operator[]
// or a conversion to `double` does.
#pragma once

#include "target/memory.h"
#include "value/stdlib/elements.h"
#include "value/variable_path.h"

namespace padlens {

// An object in memory, or else a value that has no address, such as one in a register.
struct Lvalue {
  const Type* type = nullptr;
  std::optional<uint64_t> address;
  Block content;
};

Lvalue lvalue_of_number(const Type& type, __uint128_t number);

// What the names in a path stand for.
class Names {
 public:
  virtual ~Names() = default;

  // Fails if there is none.
  virtual Lvalue variable(const std::string& name) = 0;
  virtual Lvalue register_named(const std::string& name) = 0;
  // Nothing, or null, if there is none.
  virtual std::optional<Lvalue> static_member(const Type& record, const std::string& name) = 0;
  virtual const Type* type_named(const std::string& name) = 0;
  // For an index that is more than a path. Nothing if it cannot be evaluated here.
  virtual std::optional<Lvalue> other_expression(std::string_view /*text*/) { return std::nullopt; }
};

class PathEvaluator {
 public:
  // `typed` is the whole expression, for messages. New types, as of casts, go into `arena`.
  PathEvaluator(std::string typed, Names& names, Memory& memory, TypeArena& arena)
      : typed_(std::move(typed)), names_(names), memory_(memory), arena_(arena) {}

  // A reference gives the object that it refers to.
  Lvalue evaluate(std::string_view expression);
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Lvalue follow(const Lvalue& from, const VariablePath::Step& step);
  Lvalue without_reference(Lvalue value);
  Lvalue part_of(const Lvalue& whole, const Type& type, Bits offset);
  Lvalue subobject(const Lvalue& whole, const Member& member);
  Lvalue member_of(const Lvalue& record, const std::string& name);
  Lvalue element_of(const Lvalue& sequence, int64_t index);
  Elements sound_elements(const Lvalue& container, uint64_t wanted);
  // These three are in map_keys.cpp.
  Lvalue value_for_key(const Lvalue& map, const std::string& key);
  uint64_t number_for_key(const Type& key_type, const std::string& key);
  std::string text_for_key(const std::string& key);
  Lvalue target_of(const Lvalue& pointer);
  Lvalue cast(const Lvalue& value, const VariablePath::Step& step);
  const Type& type_spelled(std::string_view text);
  std::optional<Lvalue> as_base(const Lvalue& derived, const Type& base);
  uint64_t converted_address(uint64_t address, const Type& from, const Type& to);
  const Type& pointer_to(const Type& type);
  Block bytes_of(const Lvalue& value, uint64_t offset, uint64_t size);
  uint64_t number_in(const Lvalue& value);
  [[noreturn]] void leave_to_debugger() const;

  std::string typed_;
  Names& names_;
  Memory& memory_;
  TypeArena& arena_;
  unsigned depth_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace padlens
