// All that the core needs from whatever it runs in: LLDB, GDB, or the shell and Python over files,
// a core or a process. The defaults are those of a host with no process.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/address_range.h"
#include "model/parts.h"
#include "sources/frame.h"
#include "sources/type_source.h"

namespace padlens {

class Snapshot;

// A program or a library, and where it is loaded. A host gives whichever address it knows.
struct ModuleImage {
  std::string path;                      // Of the file to read.
  std::string build_id;                  // In hex; empty if the host does not know it.
  std::optional<uint64_t> text_address;  // Where .text is loaded.
  std::optional<uint64_t> load_address;  // Where the file's first byte is loaded.
  // The loader's own list gives these two: the bias, and where the dynamic section is loaded.
  std::optional<uint64_t> bias;
  std::optional<uint64_t> dynamic_address;
  // The path that the process knew it by, if that is not `path`.
  std::string path_in_process;

  const std::string& name() const { return path_in_process.empty() ? path : path_in_process; }
  // Some address in the module. Nothing if it is not loaded.
  std::optional<uint64_t> anchor() const {
    if (text_address) return text_address;
    return load_address ? load_address : dynamic_address;
  }
};

struct ProcessInfo {
  enum class State : uint8_t { kNone, kRunning, kExited, kStopped, kCore };

  State state = State::kNone;
  uint64_t pid = 0;
  std::string core_path;

  bool is_readable() const { return state == State::kStopped || state == State::kCore; }
};

struct ThreadStack {
  uint64_t id = 0;
  uint64_t stack_pointer = 0;
  std::vector<Frame> frames;  // Innermost first, and none for an inlined call.
  uint64_t kernel_id = 0;     // Zero if the host does not say.
  bool is_cut_short = false;  // The host could not get to the outermost frame.
};

// The debugger's own text for the part of a value at the end of a path and at an address.
using Summariser = std::function<std::optional<std::string>(std::span<const PathStep>, uint64_t)>;

// A debugger's answer to an expression.
struct Value {
  // Without the sizes and fields of records, for which a debugger must build the whole type.
  TypeSketch type;
  std::function<TypeSketch()> detailed_type;
  // The type by the debugger's own API, where the host has such a source.
  std::function<const Type*()> native_type;
  std::optional<uint64_t> address;
  // Of a value with no address; `missing` has a set bit for each that is optimised out.
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> missing;
  // The debugger may have put zeros for pieces that are optimised out.
  bool may_hide_missing = false;
  Summariser summarise;
};

struct NamedAddress {
  std::string symbol;  // Demangled.
  uint64_t offset = 0;
};

// What `leaks` has done to the code of one module, where its stubs lie outside all modules.
struct HookedModule {
  struct Hook {
    uint64_t address = 0;
    std::vector<uint8_t> original;
    std::vector<uint8_t> jump;
  };

  std::string stub_file;  // The path of an ELF file with the stubs' unwind table.
  std::vector<Hook> hooks;
};

// What `leaks` needs in order to run the program under the debugger.
struct WatchSetup {
  // The launch variable that holds the path of the program, for a host in which that can change.
  std::string program_variable;
  std::string stop_function;
  // Called on the thread that reached `stop_function`. Returns the text to show, and the file and
  // line of the frame to select.
  std::function<std::tuple<std::string, std::string, uint32_t>()> on_stop;
  // Where the process comes by once modules have new hooks. Empty if a debugger need not know.
  std::string hooked_function;
  // All that were loaded then.
  std::function<std::vector<HookedModule>()> hooked_modules;
};

class Host {
 public:
  virtual ~Host() = default;

  virtual std::string_view name() const = 0;
  // A debugger evaluates expressions itself. For any other host, the core follows variable paths.
  virtual bool is_debugger() const { return true; }
  // Not null if this host is a core or a process that is read with no debugger.
  virtual Snapshot* snapshot() { return nullptr; }
  // The main program first.
  virtual std::vector<ModuleImage> modules() = 0;
  // Whether debug files may be asked of the servers in DEBUGINFOD_URLS.
  virtual bool allows_debuginfod() { return true; }
  virtual ProcessInfo process() { return {}; }

  // By the number that the kernel gave it. Returns false if there is no such thread.
  virtual bool select_thread(uint64_t /*id*/) { return false; }
  // Of the selected thread, counted as the debugger does. Returns false if there is no such frame.
  virtual bool select_frame(uint64_t /*depth*/) { return false; }
  // Of the selected frame.
  virtual std::optional<uint64_t> pc() { return std::nullopt; }
  virtual std::vector<std::string> local_names() { return {}; }
  // A local. A host may say so of a member of `this` too.
  virtual bool has_local(const std::string& /*name*/) { return false; }
  // Fails rather than run the program's code, unless `may_call`.
  virtual Value evaluate(const std::string& expression, bool may_call);
  // Whether it prints errors of its own as it reads a union with an array in it, as gcc writes one.
  virtual bool complains_of_arrays_in_unions() const { return false; }
  virtual bool knows_lengths_of_variable_arrays() const { return true; }
  // The debugger's own types, if its API gives enough of them to lay one out.
  virtual TypeSource* native_types() { return nullptr; }
  virtual std::optional<NamedAddress> native_symbol(uint64_t /*address*/) { return std::nullopt; }

  // Returns how many leading bytes could be read.
  virtual size_t read(uint64_t /*address*/, std::span<uint8_t> /*out*/) { return 0; }
  virtual std::vector<Region> regions() { return {}; }
  virtual std::vector<ThreadStack> stacks(size_t /*most_frames*/) { return {}; }

  // What a remote stub, such as Valgrind's, answers to a command of its own. Empty if there is
  // none.
  virtual std::string monitor(const std::string& /*command*/) { return ""; }

  // Of the environment that later launches get. Nothing stands for a variable that is not set.
  virtual std::optional<std::string> launch_variable(const std::string& /*name*/) { return {}; }
  virtual void set_launch_variable(const std::string& /*name*/,
                                   const std::optional<std::string>& /*value*/) {}
  // Applies to later launches; an empty setup undoes it.
  virtual void watch(const WatchSetup& /*setup*/) {}
  // Starts the program once the current command has ended.
  virtual void launch(const std::string& /*arguments*/) {}
};

}  // namespace padlens
