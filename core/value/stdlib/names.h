// What the name of a type says about its place in libstdc++ or libc++.
#pragma once

#include "model/type.h"
#include "value/stdlib/short_names.h"

namespace padlens {

// "std::vector" for "std::__1::vector<int>"; empty for types outside `std`.
std::string std_template(std::string_view qualified);
// Whether it is in one of the library's namespaces.
bool is_library_name(std::string_view qualified);
// A class that only the library's own code names, such as a container's base or its node.
bool is_library_plumbing(std::string_view qualified);

// A Rust type that the program has not declared: one of the standard crates', a tuple, or a
// reference that has a length or a vtable.
bool is_builtin_rust_type(const Type& type);

// Whether its members are shown only on request.
bool is_library_internal(const Type& type);
// Whether stdlib/states.h can tell which of its bytes a value uses.
bool has_rule_for_unused(const Type& type);
// An optional, a variant, or an enum with data.
bool is_choice(const Type& type);
// An iterator or a view: it points to what it does not own, and what may be destroyed.
bool is_borrower(const Type& record);
// An atomic or a lock, which suffers from sharing a cache line with another.
bool is_synchroniser(const Type& type);
bool is_lock(const Type& type);

// A std::array, which wraps a plain one.
bool is_array_wrapper(std::string_view qualified);

// The kinds of standard type whose value the core can read.
enum class LibraryKind : uint8_t {
  kOther,
  kString,
  kSequence,  // Also a set and a view: its elements go by their position.
  kMap,
  kSmartPointer,
  kChoice,
  kWrapper,  // It only holds one value, as an atomic does.
  kFunction,
  kLock,
  kDuration,
  kTimePoint,
};

// By its name. Whether its members are as expected is found out when it is read.
LibraryKind library_kind(const Type& type);

}  // namespace padlens
