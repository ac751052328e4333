// A Host and a Console whose answers come from Python objects: see padlens/host.py.
#pragma once

#include <pybind11/pybind11.h>

#include "output/console.h"
#include "target/host.h"

namespace padlens {

namespace py = pybind11;

class PythonHost final : public Host {
 public:
  explicit PythonHost(py::object host);

  std::string_view name() const override { return name_; }
  std::vector<ModuleImage> modules() override;
  bool allows_debuginfod() override;
  ProcessInfo process() override;
  bool select_thread(uint64_t id) override;
  bool select_frame(uint64_t depth) override;
  std::optional<uint64_t> pc() override;
  std::vector<std::string> local_names() override;
  bool has_local(const std::string& name) override;
  Value evaluate(const std::string& expression, bool may_call) override;
  size_t read(uint64_t address, std::span<uint8_t> out) override;
  std::vector<ThreadStack> stacks(size_t most_frames) override;
  std::string monitor(const std::string& command) override;
  std::optional<std::string> launch_variable(const std::string& name) override;
  void set_launch_variable(const std::string& name,
                           const std::optional<std::string>& value) override;
  void watch(const WatchSetup& setup) override;
  void launch(const std::string& arguments) override;

 private:
  py::object host_;
  std::string name_;
  std::optional<ProcessInfo> process_;
};

class PythonConsole final : public Console {
 public:
  explicit PythonConsole(py::object console) : console_(std::move(console)) {}

  Style style() override;
  void print(std::string_view text) override;
  void remark(std::string_view text) override;
  bool is_interrupted() override;

 private:
  py::object console_;
};

// Keeps the output. It may be used with the GIL released.
class CapturingConsole final : public Console {
 public:
  Style style() override { return {.width = 100}; }
  void print(std::string_view text) override { output += text; }
  void remark(std::string_view text) override { print(text); }
  void note(std::string_view text) override { warn(text); }
  void warn(std::string_view text) override { warnings.push_back(printable(text)); }
  bool is_interrupted() override;

  std::string output;
  std::vector<std::string> warnings;

 private:
  std::pair<int, int> descriptors() const override { return {-1, -1}; }
  void announce(std::string_view text) override { StreamConsole(1, 2).announce(text); }
};

}  // namespace padlens
