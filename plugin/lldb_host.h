#pragma once

#include <lldb/API/LLDB.h>

#include "sb_types.h"
#include "target/host.h"

namespace padlens {

// As one word of an LLDB command.
std::string lldb_quoted(std::string_view word);
// Runs an LLDB command quietly; nothing if it fails.
std::optional<std::string> run_command(lldb::SBDebugger debugger, const std::string& command);
// Whether `leaks` has added this module, which is no part of the program.
bool is_stub_file(const std::string& path);

// Lives for one command.
class LldbHost final : public Host {
 public:
  explicit LldbHost(const lldb::SBDebugger& debugger);

  std::string_view name() const override { return "LLDB"; }
  bool complains_of_arrays_in_unions() const override { return true; }
  // It is wrong about gcc's, and about clang's of two dimensions.
  bool knows_lengths_of_variable_arrays() const override { return false; }
  std::vector<ModuleImage> modules() override;
  bool allows_debuginfod() override;
  ProcessInfo process() override;
  bool select_thread(uint64_t id) override;
  bool select_frame(uint64_t depth) override;
  std::optional<uint64_t> pc() override;
  std::vector<std::string> local_names() override;
  bool has_local(const std::string& name) override;
  Value evaluate(const std::string& expression, bool may_call) override;
  SbTypes* native_types() override;
  std::optional<NamedAddress> native_symbol(uint64_t address) override;
  size_t read(uint64_t address, std::span<uint8_t> out) override;
  std::vector<Region> regions() override;
  std::vector<ThreadStack> stacks(size_t most_frames) override;

  std::optional<std::string> launch_variable(const std::string& name) override;
  void set_launch_variable(const std::string& name,
                           const std::optional<std::string>& value) override;
  void watch(const WatchSetup& setup) override;
  void launch(const std::string& arguments) override;

 private:
  lldb::SBFrame frame();
  lldb::SBValue find_variable(const std::string& expression);
  Value value_of(lldb::SBValue value, bool may_call);

  lldb::SBDebugger debugger_;
  lldb::SBTarget target_;
  lldb::SBProcess process_;
  std::optional<lldb::SBFrame> frame_;
  std::unique_ptr<SbTypes> types_;
};

}  // namespace padlens
