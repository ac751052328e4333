// Where types come from: DWARF, or LLDB's own API for the files that we cannot read. A source must
// find types by name. The other questions have answers that suit one which can do no more.
#pragma once

#include <functional>
#include <memory>

#include "model/type.h"
#include "model/type_name.h"

namespace padlens {

// A type as a debugger sees it: enough to find the same one in the debug info.
struct TypeSketch {
  struct Field {
    std::string name;
    Bits offset;
  };

  Kind kind = Kind::kOpaque;
  std::string name;   // Empty if anonymous.
  std::string alias;  // The typedef that the value was declared with, if any.
  uint64_t size = 0;
  bool is_signed = false;
  uint64_t count = 0;
  std::vector<Field> fields;          // Direct and named.
  std::shared_ptr<TypeSketch> inner;  // The element or the pointee.
  // Whether the debugger made the type from the DIE at this offset, where it can tell.
  std::function<bool(uint64_t)> is_die;
};

struct FoundType {
  std::string name;
  const Type* type = nullptr;
  unsigned distance = 0;              // See NameQuery.
  std::vector<std::string> aliases;   // The other typedefs of a record that has no name.
  std::string canonical;              // What namesakes share; see canonical_name.
  std::vector<std::string> typedefs;  // Those of a record that has a name of its own.
  bool is_local = false;
  const std::string* module = nullptr;  // For whoever gathers the types of several files.
};

// A `pc` is an address in the source's file. Types that are in scope there are preferred.
class TypeSource {
 public:
  virtual ~TypeSource() = default;

  // The best matches, one for each different layout.
  virtual std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) = 0;
  // The type that a debugger describes, or null.
  virtual const Type* find_sketched(const TypeSketch& /*sketch*/, std::optional<uint64_t> /*pc*/) {
    return nullptr;
  }
  // The one record or enum with just this name. Null if there is none, or several.
  virtual const Type* definition_of(const std::string& /*name*/) { return nullptr; }
  // Each distinct record that has a name or a typedef. With a filter, the others are not built.
  using NameFilter = bool (*)(std::string_view);
  virtual std::vector<FoundType> records(NameFilter /*is_wanted*/) { return {}; }
  // Each union, whether or not it has a name. By default, those that the records are or hold.
  virtual std::vector<const Type*> unions();
  // Each enum that has a name or a typedef.
  virtual std::vector<FoundType> enums() { return {}; }
  virtual std::vector<std::string> type_names() { return {}; }

  // Empty if it has types. Otherwise it says why not, and what to do.
  virtual std::string why_no_types() { return ""; }
  // What could not be read so far.
  virtual std::vector<std::string> warnings() const { return {}; }
  // Whether a type was left incomplete, so that another module could improve it.
  virtual bool has_incomplete_types() const { return false; }
};

}  // namespace padlens
