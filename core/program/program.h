// The modules of a program with their debug info. It outlives a command, so that what was read
// for one is there for the next.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "program/host.h"

namespace padlens {

struct Module {
  ModuleImage image;
  // Null if the reader cannot use the file, for the reason in `problem`.
  std::shared_ptr<DebugInfo> info;
  std::string problem;
  std::optional<uint64_t> bias;
  std::filesystem::file_time_type modified;
  bool opened = false;
  // Of the file's program, found by following its needed libraries with no process to tell.
  bool is_dependency = false;

  bool has_types() const { return info && info->why_no_types().empty(); }
  // Fails with the reason if it has none.
  void need_types() const;
  std::optional<uint64_t> file_address(std::optional<uint64_t> address) const;
};

bool is_system_library(const std::string& path);
// The loader, or a standard library of C or C++.
bool is_language_runtime(const std::string& path);

class Program : private Progress {
 public:
  explicit Program(bool many_lookups) : many_lookups_(many_lookups) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  // False if what was read no longer holds, and a new Program must take over.
  bool update(const std::vector<ModuleImage>& images);
  void report_to(Progress* progress) { progress_ = progress; }

  size_t module_count() const { return modules_.size(); }
  Module& module(size_t index) { return opened(*modules_[index]); }
  Module* module_at(uint64_t address);
  // Calls `visit` on each module with types, that of `pc` first, until it returns true.
  bool search(std::optional<uint64_t> pc, const std::function<bool(Module&)>& visit);

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc);
  std::vector<std::string> paths() const;
  std::vector<std::string> warnings() const;

 private:
  void step(std::string_view what, uint64_t done, uint64_t total) override;
  Module& opened(Module& module);
  const Type* complete(const std::string& name, const DebugInfo& asker);
  std::vector<Module*> dependencies();

  bool many_lookups_;
  Progress* progress_ = nullptr;
  // Unloaded modules stay, as types in others may point into them.
  std::map<std::string, Module> by_path_;
  std::vector<Module*> modules_;
  std::set<std::string> being_completed_;
};

}  // namespace padlens
