// The modules of a program with their debug info. It outlives a command, so that what was read
// for one is there for the next.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "abi/common_prefix.h"
#include "sources/debug_info.h"
#include "target/arch/architecture.h"
#include "target/host.h"
#include "target/system_code.h"

namespace padlens {

struct Module {
  ModuleImage image;
  // Null if the reader cannot use the file, for the reason in `problem`.
  std::shared_ptr<DebugInfo> info;
  std::string problem;
  // Not empty if the process or the core has another build of it. Its types are then not used.
  std::string mismatch;
  std::optional<uint64_t> bias;
  std::filesystem::file_time_type modified;
  bool opened = false;
  // Of the file's program, found by following its needed libraries with no process to tell.
  bool is_dependency = false;

  // These four need `info`.
  ObjectFile& file() const { return info->file(); }
  TypeSource& types() const { return info->types(); }
  VariableSource& variables() const { return info->variables(); }
  const CallFrames& call_frames() const { return info->call_frames(); }

  bool is_system() const { return is_system_path(image.name()) || is_runtime(); }
  bool is_runtime() const { return is_language_runtime(image.name()); }
  bool has_types() const { return info && mismatch.empty() && types().why_no_types().empty(); }
  // Fails with the reason if it has none.
  void need_types() const;
  // Nothing unless the address lies in this module.
  std::optional<uint64_t> file_address(std::optional<uint64_t> address) const;
};

// The program's own modules are the main one, the one that holds the pc, and all that are not the
// system's.
enum class Modules : uint8_t { kAll, kOwn };

class Program : private Progress {
 public:
  // See DebugInfoOptions.
  struct Settings {
    bool many_lookups = false;
    bool may_download = true;
    std::string sysroot;
  };

  explicit Program(Settings settings) : settings_(std::move(settings)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  // False if what was read no longer holds, and a new Program must take over.
  bool update(const std::vector<ModuleImage>& images);

  // No debug file is downloaded while this says so: a stopped process must not wait for a server.
  void pause_downloads_while(std::function<bool()> condition) {
    is_in_a_hurry_ = std::move(condition);
  }

  bool may_download() const { return settings_.may_download; }
  // A file that was written into since it was opened. Nothing may be read from it any more.
  std::optional<std::string> overwritten_file() const;

  size_t module_count() const { return modules_.size(); }
  Module& module(size_t index) { return opened(*modules_[index]); }
  const ModuleImage& image(size_t index) const { return modules_[index]->image; }
  Module* module_at(uint64_t address);
  // Null if the reader cannot use the main program, or has no row for its processor.
  const Architecture* architecture();
  // Calls `visit` on each module with types, that of `pc` first, until it returns true.
  bool search(std::optional<uint64_t> pc, const std::function<bool(Module&)>& visit,
              Modules which = Modules::kAll);

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc);
  // Of the unions in the program's own modules. It takes an index of all their names.
  const CommonPrefixes& common_prefixes();
  std::vector<std::string> paths() const;
  std::vector<std::string> warnings() const;
  // Those of another build than the process or the core has.
  std::vector<const Module*> mismatched() const;

 private:
  friend class ProgressScope;

  void step(std::string_view what, uint64_t done, uint64_t total) override;
  void announce(std::string_view text) override;
  Module& opened(Module& module);
  const Type* complete(const std::string& name, DebugInfo& asker);
  std::vector<Module*> dependencies();

  Settings settings_;
  Progress* progress_ = nullptr;
  std::function<bool()> is_in_a_hurry_ = [] { return false; };
  // Unloaded modules stay, as types in others may point into them.
  std::map<std::string, Module> by_path_;
  std::vector<Module*> modules_;
  std::set<std::string> being_completed_;
  CommonPrefixes common_prefixes_;
  std::set<const Module*> searched_for_unions_;
};

// While it lasts, reading the program's debug info reports to `progress`.
class ProgressScope {
 public:
  ProgressScope(Program& program, Progress& progress)
      : program_(program), outer_(std::exchange(program.progress_, &progress)) {}
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ~ProgressScope() { program_.progress_ = outer_; }

 private:
  Program& program_;
  Progress* outer_;
};

}  // namespace padlens
