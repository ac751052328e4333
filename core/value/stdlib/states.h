// What libstdc++'s and libc++'s own members say about a value. A layout that is not recognised
// gives nothing, never a guess.
#pragma once

#include "value/object.h"
#include "value/stdlib/names.h"

namespace padlens {

// Nothing if there is no such field, or its bits are unavailable.
std::optional<uint64_t> number_in(Part part, const std::optional<Member>& field, Content& content);

// Room for one of several types, or for none: an optional, a variant, or an enum with data.
struct ChoiceState {
  BitRange storage;
  std::optional<Part> active;
  bool is_one_of_several = false;
  bool is_damaged = false;  // Nothing is then known to be active, or unused.
  BitRange tag;             // Given where it lies inside the storage.
};

std::optional<ChoiceState> choice_state(Part choice, Content& content);

struct SmartPointerState {
  Member pointer;
  uint64_t address = 0;
  // How many shared_ptrs own the object. A weak_ptr with none has expired.
  std::optional<uint64_t> owners;
  bool is_weak = false;

  bool has_object() const { return address != 0 && !(is_weak && owners == 0); }
};

// With no memory, its owners are not known.
std::optional<SmartPointerState> smart_pointer_state(Part pointer, Content& content,
                                                     Memory* memory);
inline std::optional<SmartPointerState> smart_pointer_state(Part pointer, const Object& object) {
  return smart_pointer_state(pointer, *object.content,
                             object.space != nullptr ? &object.space->memory() : nullptr);
}

// What a std::function would call.
struct Callable {
  bool is_empty = false;
  std::string type;                          // Empty if no symbol tells it.
  std::optional<uint64_t> function_address;  // If it holds a plain pointer.
};

std::optional<Callable> callable_in(Part function, const Object& object);

struct LockState {
  bool is_locked = false;
  uint64_t owner = 0;  // The kernel's id for the thread, where the lock records it.
  uint64_t readers = 0;
};

std::optional<LockState> lock_state(Part lock, Content& content);

// The one value in an atomic or a path, the count in a duration, or the duration in a time point.
std::optional<Part> wrapped_part(Part wrapper);
// The seconds in one tick of a duration, as a fraction.
std::optional<std::pair<uint64_t, uint64_t>> period_of(const Type& duration);
// Whether a time point counts from the start of 1970.
bool is_calendar_time(const Type& time_point);

}  // namespace padlens
