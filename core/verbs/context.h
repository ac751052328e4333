// What a verb has to work with during one command.
#pragma once

#include "output/console.h"
#include "output/json.h"
#include "target/module_check.h"
#include "value/object.h"
#include "verbs/verb.h"

namespace padlens {

class LeakWatch;

// What verbs keep from one command to the next.
struct SessionState {
  // The new side of the last diff of two builds. Freeing it would only delay the shell's exit.
  std::unique_ptr<Program> second_program;
  // Both are set while the leak check is on. The function masks the bits that the program never
  // wrote.
  std::shared_ptr<LeakWatch> leak_watch;
  std::function<Mask(const Object&, const std::vector<ThreadStack>&)> never_written;
};

class Context {
  std::shared_ptr<Program> held_program_;

 public:
  Context(SessionState& session, std::shared_ptr<Program> program, Host& host, Console& console,
          const Request& request);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  SessionState& session;
  Host& host;
  Console& console;
  const Request& request;
  const Options& options;
  Program& program;
  // Holds the types made from the program's: arrays of them, or their form on other ABIs.
  TypeArena arena;
  ModuleCheck module_check;
  // Such as which frame a local was found in, if not the selected one. A report that has notes
  // takes these, and any that are left are printed beside the answer.
  std::vector<std::string> notes;

  // Whether there are only files, with no debugger, core or process.
  bool is_on_files() const { return !host.is_debugger() && host.snapshot() == nullptr; }
  // With a process, `*head` and `table[2]` are expressions.
  bool takes_globs() const {
    return request.is_from_shell ? !request.names_process() : is_on_files();
  }
  AddressSpace& space();
  // Fails, with what to do, unless there is a stopped process or a core.
  void need_process(std::string_view what);
  // Lets a process go on if we stopped it. A verb calls this once it has read all that it needs.
  void release_process();
  // For a type or a value that only the debugger vouches for. Fails if it may have come from a
  // library of another build.
  void distrust_debugger_if_mismatched(std::optional<uint64_t> address);
  // A sentence to add to an error, with a space before it. Empty if every library could be read.
  std::string note_on_missing_libraries() const;
  // Fails with the reason unless the reader can use the main program.
  void need_debug_info();
  // Whether types must come from the debugger: the reader cannot use the program, or the user says
  // so.
  bool has_only_native_types() const;

  // The same as the program's, or else those of the debugger's types.
  const CommonPrefixes& common_prefixes();

  // Prints and clears the start of an answer if that has grown long, and goes to standard output.
  void send_early(std::string& text);
  Page page();
  // The answer of a verb that has one report, as JSON if that was asked for and otherwise as text.
  template <typename Report>
  Answer answer(const Report& report, Status status = Status::kDone) {
    release_process();
    if (options[option::kJson]) return {json_text(json_of(report)), status};
    Page text = page();
    print(report, text);
    return {text.finish(), status};
  }

  // The cache line size to use for a type.
  uint32_t line_size(const Type& type) const {
    return options[option::kCacheLine].value_or(type.target->cache_line);
  }
  // How many entries a list should have, by --all and --top.
  size_t most_listed(size_t by_default) const {
    return options[option::kAll] ? SIZE_MAX : options[option::kTop].value_or(by_default);
  }
  void warn(std::string warning);

  std::vector<std::string> warnings() const;

 private:
  ProgressScope reporting_;
  std::unique_ptr<AddressSpace> space_;
  std::optional<CommonPrefixes> native_prefixes_;
  std::vector<std::string> earlier_warnings_;
  std::vector<std::string> warnings_;
};

}  // namespace padlens
