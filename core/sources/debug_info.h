// What the core asks of one file's debug info. Addresses here are the file's, not a process's.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/type.h"
#include "model/type_name.h"
#include "support/files.h"
#include "support/progress.h"

namespace padlens {

struct Symbol {
  std::string_view name;  // Mangled.
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_function = false;
};

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= begin && address < end; }
  uint64_t size() const { return end - begin; }
};

// One call in a thread's stack. `pc` lies inside the call instruction in all but the innermost.
struct Frame {
  uint64_t pc = 0;
  std::map<unsigned, uint64_t> registers;  // By DWARF number.
  // The canonical frame address; worked out from the registers where the host does not give it.
  std::optional<uint64_t> cfa;
};

// What call frame information says of one address, where it needs no DWARF expression.
struct FrameRule {
  // The canonical frame address is this register's value plus this offset.
  unsigned cfa_register = 0;
  int64_t cfa_offset = 0;

  bool operator==(const FrameRule&) const = default;
};

struct Variable {
  std::string name;
  std::string function;  // Empty for a global.
  const Type* type = nullptr;
  std::optional<uint64_t> address;
  // Of a thread-local: where it is in its module's block.
  std::optional<uint64_t> thread_offset;
  // Of a variable-length array: where its address is kept.
  std::optional<uint64_t> address_slot;
  // Of a variable that lives in a register.
  std::optional<uint64_t> value;
  // Of one that lives in pieces.
  std::vector<BitRange> optimised_out;
};

// A function's local at a fixed distance below its canonical frame address.
struct FrameSlot {
  std::string name;
  std::string function;
  const Type* type = nullptr;
  uint64_t below_cfa = 0;
};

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
  unsigned distance = 0;             // See NameQuery.
  std::vector<std::string> aliases;  // The other typedefs of a record that has no name.
  std::string canonical;             // What namesakes share; see canonical_name.
};

class DebugInfo {
 public:
  virtual ~DebugInfo() = default;

  virtual const std::string& path() const = 0;
  virtual const Target& target() const = 0;
  virtual std::string build_id() const = 0;
  // False if a module whose first bytes in memory are `page` is certainly another build.
  virtual bool could_start_with(ByteView page) const = 0;
  // The file itself, and the debug files that have been opened for it.
  virtual const std::vector<FileVersion>& files_read() const = 0;
  virtual std::optional<uint64_t> text_address() const = 0;
  virtual AddressRange extent() const = 0;
  virtual uint64_t thread_storage_size() const = 0;
  // Empty if it has debug info; else why not, and what to do.
  virtual std::string why_no_types() = 0;
  // What could not be read so far.
  virtual std::vector<std::string> warnings() const = 0;
  virtual std::vector<std::string> needed_libraries() const = 0;
  // Whether a type was left incomplete, so that another module could improve it.
  virtual bool has_incomplete_types() const = 0;

  // The best matches, one for each different layout. `pc` gives the scope.
  virtual std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) = 0;
  virtual const Type* find_sketched(const TypeSketch& sketch, std::optional<uint64_t> pc) = 0;
  // The one record or enum with just this name; null if there is none or several.
  virtual const Type* definition_of(const std::string& name) = 0;
  // Each distinct record that has a name or a typedef.
  virtual std::vector<FoundType> records() = 0;
  virtual std::vector<std::string> type_names() = 0;
  virtual std::vector<std::string> variable_names() = 0;

  virtual std::vector<Variable> find_globals(const NameQuery& query,
                                             std::optional<uint64_t> pc) = 0;
  virtual std::vector<Variable> globals() = 0;
  virtual std::vector<Variable> thread_locals() = 0;
  // Innermost scope first. `frame.pc` is a file address; the results' addresses are the process's.
  virtual std::vector<Variable> locals(const Frame& frame, uint64_t bias) = 0;
  virtual std::optional<Variable> find_local(std::string_view name, uint64_t pc) = 0;
  virtual std::vector<FrameSlot> frame_slots(uint64_t pc) = 0;
  virtual std::optional<FrameRule> frame_rule(uint64_t pc) = 0;
  // Where the caller's value of a register is, from the canonical frame address. Zero if the
  // register still holds it, and nothing if it is anywhere else.
  virtual std::optional<int64_t> saved_register_offset(uint64_t pc, unsigned number) = 0;
  // Whether a C or C++ unit describes the code at `pc`.
  virtual bool is_compiled_code(uint64_t pc) = 0;
  virtual SourceLine line_at(uint64_t pc) = 0;

  // By address.
  virtual const std::vector<Symbol>& symbols() = 0;
  // From `address` to the end of its section, if no program can have changed that.
  virtual std::span<const uint8_t> constant_bytes_at(uint64_t address) = 0;

  const Symbol* symbol_at(uint64_t address);
};

struct DebugInfoOptions {
  Progress* progress = nullptr;
  // Index all names at the first look-up, not only the one asked for.
  bool many_lookups = false;
  // Ask the debuginfod servers in DEBUGINFOD_URLS for a debug file that is not on this machine.
  bool may_download = false;
  // The definition, from another module, of a record that this file only declares.
  std::function<const Type*(const std::string& name, const DebugInfo& asker)> complete_elsewhere;
};

// Fails, naming the file and the cause, unless it is ELF and this build has the reader.
std::shared_ptr<DebugInfo> open_debug_info(const std::string& path, DebugInfoOptions options);

std::string demangled(std::string_view symbol);

}  // namespace padlens
