// Names what holds a given bit of a type: a member, or a hole between two.
#pragma once

#include <string>
#include <vector>

#include "model/type.h"
#include "model/type_name.h"

namespace padlens {

// "(anonymous union)" for a member with no name, "(base)" for a base.
std::string label_of(const Member& member);

// What holds a bit, at the greatest depth.
struct Holder {
  // "peer.port"; for a hole, that of the record it is in.
  std::string path;
  const Type* type = nullptr;  // Null for a hole.
  BitRange range;
  // Of a hole: the members around it, where there are any.
  std::string after;
  std::string before;
  bool in_union = false;

  // "peer.port", or "padding between peer.port and peer.addr".
  std::string text() const;
};

// Several in a union. A hole is given only if no member holds the bit. Text arrays count as one.
// So does each type for which `is_whole` says so.
std::vector<Holder> holders_of(const Type& type, Bits bit, bool (*is_whole)(const Type&) = nullptr);
// The text of each holder of any bit of a byte, and a sentence on them.
std::vector<std::string> paths_at_byte(const Type& type, uint64_t byte);
std::string describe_byte(const Type& type, uint64_t byte);

// Whether `type` holds a type of that name by value, at any depth.
bool holds_by_value(const Type& type, const NameQuery& name);

}  // namespace padlens
