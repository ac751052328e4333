// Where variables are, and which function, line and call an address of code belongs to.
#pragma once

#include "model/coverage.h"
#include "model/type_name.h"
#include "sources/call_frames.h"

namespace padlens {

// It has an address, an offset in a thread's block, or else its content.
struct Variable {
  std::string name;
  std::string function;  // Empty for a global.
  const Type* type = nullptr;
  // Of a local: 0 if it belongs to the innermost function at the pc, 1 if it belongs to the one
  // that this is inlined into, and so on.
  unsigned inline_depth = 0;
  bool is_external = false;
  bool is_in_unit_of_pc = false;  // Of a global that was sought by name.
  std::string symbol;             // Given only for an external one that has no location.
  SourceLine declared_at;  // Given for all globals, and for those of one name if there are several.

  std::optional<uint64_t> address;
  std::optional<uint64_t> thread_offset;
  // Put together from registers, constants and pieces of memory. Empty if nothing is known.
  Block content;
  // The bits that have no location at this pc, whatever the registers hold.
  std::vector<BitRange> optimised_out;
  // Of a variable-length array: each dimension, outermost first. Empty if one is unknown.
  std::vector<uint64_t> lengths;

  // Whether it points to a record that has such a field.
  bool leads_to_member(std::string_view field) const {
    return type->bare().pointee && find_field(*type->bare().pointee(), field);
  }

  // The content as a number, as for a pointer that lives in a register.
  std::optional<uint64_t> word() const {
    const bool is_known = !content.bytes.empty() && content.bytes.size() <= sizeof(uint64_t) &&
                          count_bits(content.missing).is_zero();
    if (!is_known) return std::nullopt;
    return static_cast<uint64_t>(read_unsigned(content.bytes, type->target->order));
  }
};

// A function's local at a fixed distance below its canonical frame address.
struct FrameSlot {
  std::string name;
  std::string function;
  const Type* type = nullptr;
  uint64_t below_cfa = 0;
  SourceLine declared_at;
};

// A place in the source of one function.
struct SourceCall {
  std::string symbol;
  SourceLine place;
};

// Null stands for void.
struct Signature {
  const Type* result = nullptr;
  std::vector<const Type*> parameters;
};

// A function that has code of its own.
struct CompiledFunction {
  uint64_t entry_point = 0;
  std::string symbol;
  // How many calls are inlined at the address that was asked about, one inside the other.
  unsigned inlined_calls = 0;
};

// A call as the compiler recorded it. It may know the callee's address, its symbol or neither.
struct RecordedCall {
  uint64_t return_address = 0;
  std::optional<uint64_t> callee_address;
  std::string callee_symbol;
};

// Addresses are the file's, except where a FrameContext is given: they are then the process's.
class VariableSource {
 public:
  virtual ~VariableSource() = default;

  // Those of the unit that holds `pc` hide all others.
  virtual std::vector<Variable> find_globals(const NameQuery& query,
                                             std::optional<uint64_t> pc) = 0;
  virtual std::vector<std::string> global_names() = 0;
  // Each variable with a fixed address, also those inside functions.
  virtual std::vector<Variable> globals() = 0;
  virtual std::vector<Variable> thread_locals() = 0;
  // Innermost scope first. With `only` given, no other variable's type is built.
  virtual std::vector<Variable> locals(const FrameContext& context, std::string_view only) = 0;
  // The locals in scope at `pc` whose declarations its line has not passed yet.
  virtual std::vector<std::string> locals_yet_to_come(uint64_t pc) = 0;
  // The locals of the function at `pc` that lie in its frame at any time. `known` places a
  // register that the call frame information may not.
  virtual std::vector<FrameSlot> frame_slots(uint64_t pc, std::optional<FrameRule> known) = 0;

  virtual std::optional<CompiledFunction> function_at(uint64_t pc) = 0;
  virtual Signature signature_at(uint64_t pc) = 0;
  virtual SourceLine line_at(uint64_t pc) = 0;
  // The function at `pc`, and then each one that it is inlined into.
  virtual std::vector<SourceCall> calls_at(uint64_t pc) = 0;
  // Whether a C or C++ unit describes the code at `pc`.
  virtual bool is_compiled_code(uint64_t pc) = 0;

  // The call that a frame is making.
  virtual std::optional<RecordedCall> call_made_by(const FrameContext& caller) = 0;
  // The value that this call passed in a register, if the frame can still tell.
  virtual std::optional<uint64_t> argument_passed_by(const FrameContext& caller,
                                                     unsigned register_number) = 0;
  // The jumps with which the function at `pc` may end, in place of a call and a return.
  virtual std::vector<RecordedCall> tail_calls_of(uint64_t pc) = 0;
};

}  // namespace padlens
