// What a program, library or object file says of itself, apart from its debug info. Addresses here
// are the file's own: a process adds the module's bias to them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/address_range.h"
#include "model/coverage.h"
#include "support/files.h"

namespace padlens {

struct Symbol {
  std::string_view name;  // Mangled.
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_function = false;
  bool is_global = false;  // Other modules can bind to it.
};

// The first contents of a module's thread-local variables. Each thread gets a copy.
struct ThreadSegment {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
};

// What a loader needs to know of a file.
struct LoadLayout {
  uint16_t machine = 0;        // ELF's number for the processor.
  bool is_executable = false;  // As opposed to a library or an object file.
  bool has_fixed_address = false;
  // An object file has no addresses yet, so those that are given for it are made up.
  bool is_linked = true;
  uint64_t entry_point = 0;
  AddressRange extent;
  std::optional<uint64_t> text_address;
  std::optional<uint64_t> dynamic_section;
  // The word in which the loader leaves the address of its list of modules: that of DT_DEBUG.
  std::optional<uint64_t> loader_list_slot;
  ThreadSegment thread_segment;
};

class ObjectFile {
 public:
  virtual ~ObjectFile() = default;

  virtual const Target& target() const = 0;
  virtual const LoadLayout& layout() const = 0;
  // In hex, or empty if the file has none.
  virtual std::string build_id() const = 0;
  // False if a module whose first bytes in memory are `page` is certainly another build.
  virtual bool could_start_with(ByteView page) const = 0;
  // The file itself, and the debug files that have been opened for it.
  virtual const std::vector<FileVersion>& files_read() const = 0;
  // The paths at which this machine has the libraries that the file is linked to.
  virtual std::vector<std::string> needed_libraries() const = 0;
  // Sorted by address.
  virtual const std::vector<Symbol>& symbols() = 0;
  // Where the symbol of a thread-local variable lies in the thread segment.
  virtual std::optional<uint64_t> thread_offset_of(std::string_view symbol) const = 0;
  // The bytes from `address` to the end of its section. Empty if a program could change them.
  virtual ByteView constant_bytes_at(uint64_t address) const = 0;
  // The sections that take up memory, sorted by address.
  virtual std::vector<Region> loaded_sections() = 0;
  // Reads what memory holds before the program starts, and returns how many leading bytes are
  // known. A pointer that only the linker or the loader can fill in is not.
  virtual size_t read_initial(uint64_t address, std::span<uint8_t> out) = 0;
  // The same for a thread's variables, by the offset in the thread segment.
  virtual size_t read_initial_thread_data(uint64_t offset, std::span<uint8_t> out) = 0;

  // The symbol that covers the address, or null.
  const Symbol* symbol_at(uint64_t address);
  // A global symbol is preferred to a local one. The search is linear.
  const Symbol* symbol_named(std::string_view name);
};

// The name as in source, without a symbol version.
std::string demangled(std::string_view symbol);

}  // namespace padlens
