#include "python_host.h"

#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "support/error.h"
#include "support/text.h"

namespace padlens {
namespace {

// Calls a method, and turns what Python raises into what the core expects.
template <typename Result = py::object, typename... Args>
Result call(const py::object& object, const char* method, Args&&... args) {
  try {
    return object.attr(method)(std::forward<Args>(args)...).template cast<Result>();
  } catch (const py::error_already_set& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
    const auto message = py::str(error.value()).cast<std::string>();
    if (error.matches(py::module_::import("padlens._core").attr("NeedsCall")))
      throw NeedsCall(message);
    throw Error(message);
  }
}

template <typename Result>
Result field(const py::handle& object, const char* name) {
  return object.attr(name).cast<Result>();
}

std::vector<uint8_t> bytes_field(const py::handle& object, const char* name) {
  const auto text = field<std::string>(object, name);
  return {text.begin(), text.end()};
}

TypeSketch sketch_from(const py::handle& object) {
  static const std::map<std::string, Kind> kinds = {
      {"bool", Kind::kBool},           {"integer", Kind::kInteger},
      {"character", Kind::kCharacter}, {"float", Kind::kFloat},
      {"enum", Kind::kEnum},           {"pointer", Kind::kPointer},
      {"complex", Kind::kComplex},     {"array", Kind::kArray},
      {"record", Kind::kRecord},       {"member pointer", Kind::kMemberPointer},
      {"opaque", Kind::kOpaque}};
  TypeSketch sketch{.kind = kinds.at(field<std::string>(object, "kind")),
                    .name = without_keywords(field<std::string>(object, "name")),
                    .alias = field<std::string>(object, "alias"),
                    .size = field<uint64_t>(object, "size"),
                    .is_signed = field<bool>(object, "is_signed")};
  for (auto& [name, offset] :
       field<std::vector<std::pair<std::string, uint64_t>>>(object, "fields")) {
    sketch.fields.push_back({std::move(name), Bits(offset)});
  }
  if (const py::object inner = object.attr("inner"); !inner.is_none()) {
    sketch.inner = std::make_shared<TypeSketch>(sketch_from(inner));
    sketch.count = sketch.size / std::max<uint64_t>(sketch.inner->size, 1);
  }
  return sketch;
}

bool has_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  PyErr_Clear();
  return true;
}

}  // namespace

PythonHost::PythonHost(py::object host)
    : host_(std::move(host)), name_(field<std::string>(host_, "name")) {}

std::vector<ModuleImage> PythonHost::modules() {
  std::vector<ModuleImage> images;
  for (auto& [path, id, text] :
       call<std::vector<std::tuple<std::string, std::string, std::optional<uint64_t>>>>(
           host_, "modules")) {
    images.push_back({std::move(path), std::move(id), text});
  }
  return images;
}

bool PythonHost::allows_debuginfod() { return call<bool>(host_, "allows_debuginfod"); }

ProcessInfo PythonHost::process() {
  using State = ProcessInfo::State;
  static const std::map<std::string, State> states = {{"none", State::kNone},
                                                      {"running", State::kRunning},
                                                      {"exited", State::kExited},
                                                      {"stopped", State::kStopped},
                                                      {"core", State::kCore}};
  if (!process_) {
    const auto [state, pid, core] =
        call<std::tuple<std::string, uint64_t, std::string>>(host_, "process");
    process_ = {states.at(state), pid, core};
  }
  return *process_;
}

bool PythonHost::select_thread(uint64_t id) { return call<bool>(host_, "select_thread", id); }

bool PythonHost::select_frame(uint64_t depth) { return call<bool>(host_, "select_frame", depth); }

std::optional<uint64_t> PythonHost::pc() {
  return process().is_readable() ? call<std::optional<uint64_t>>(host_, "pc") : std::nullopt;
}

std::vector<std::string> PythonHost::local_names() {
  return process().is_readable() ? call<std::vector<std::string>>(host_, "local_names")
                                 : std::vector<std::string>();
}

bool PythonHost::has_local(const std::string& name) {
  return process().is_readable() && call<bool>(host_, "has_local", name);
}

Value PythonHost::evaluate(const std::string& expression, bool may_call) {
  const py::object result = call(host_, "evaluate", expression, may_call);
  Value value{.type = sketch_from(result.attr("type")),
              .address = field<std::optional<uint64_t>>(result, "address"),
              .bytes = bytes_field(result, "data"),
              .missing = bytes_field(result, "missing"),
              .may_hide_missing = field<bool>(result, "may_hide_missing")};
  value.detailed_type = [sketch = value.type] { return sketch; };
  value.summarise = [result](std::span<const PathStep> path, uint64_t address) {
    return call<std::optional<std::string>>(result, "summarise",
                                            std::vector(path.begin(), path.end()), address);
  };
  return value;
}

size_t PythonHost::read(uint64_t address, std::span<uint8_t> out) {
  const auto bytes = call<std::string>(host_, "read", address, out.size());
  const size_t count = std::min(bytes.size(), out.size());
  std::copy_n(bytes.begin(), count, out.begin());
  return count;
}

std::vector<ThreadStack> PythonHost::stacks(size_t most_frames) {
  using Frames = std::vector<std::pair<uint64_t, std::map<unsigned, uint64_t>>>;
  std::vector<ThreadStack> stacks;
  for (auto& [id, stack_pointer, frames] :
       call<std::vector<std::tuple<uint64_t, uint64_t, Frames>>>(host_, "stacks", most_frames)) {
    stacks.push_back({id, stack_pointer});
    for (auto& [pc, registers] : frames) stacks.back().frames.push_back({pc, std::move(registers)});
  }
  return stacks;
}

std::string PythonHost::monitor(const std::string& command) {
  return call<std::string>(host_, "monitor", command);
}

std::optional<std::string> PythonHost::launch_variable(const std::string& name) {
  return call<std::optional<std::string>>(host_, "launch_variable", name);
}

void PythonHost::set_launch_variable(const std::string& name,
                                     const std::optional<std::string>& value) {
  call(host_, "set_launch_variable", name, value ? std::optional(py::bytes(*value)) : std::nullopt);
}

void PythonHost::watch(const WatchSetup& setup) {
  call(host_, "watch", setup.program_variable, setup.stop_function, setup.on_stop);
}

void PythonHost::launch(const std::string& arguments) { call(host_, "launch", arguments); }

Style PythonConsole::style() {
  const auto [width, colour] = call<std::pair<size_t, bool>>(console_, "style");
  return terminal_style(width, colour);
}

// In pieces of whole lines: Python and GDB copy a text several times, and a piece stays in the
// cache.
void PythonConsole::print(std::string_view text) {
  constexpr size_t kPiece = 16 << 10;
  while (!text.empty()) {
    const size_t size = std::min(text.find('\n', kPiece), text.size() - 1) + 1;
    call(console_, "print", text.substr(0, size));
    text.remove_prefix(size);
  }
}

void PythonConsole::remark(std::string_view text) { call(console_, "remark", text); }
bool PythonConsole::is_interrupted() { return has_signal(); }
bool CapturingConsole::is_interrupted() { return has_signal(); }

}  // namespace padlens
