// padlens._core: the one core, for Python and for GDB. padlens/_core.pyi describes it.
#include <pybind11/stl.h>

#include "binary.h"
#include "command/completion.h"
#include "command/grammar.h"
#include "command/shell.h"
#include "instances.h"
#include "python_host.h"
#include "support/error.h"
#include "target/arch/architecture.h"
#include "value/variable_path.h"

namespace padlens {
namespace {

using Outcome = std::tuple<int, std::string, std::vector<std::string>>;

Outcome run_verb(const std::vector<std::string>& words) {
  const Request request = parse_request(words, Interface::kShell);
  if (!request.names_verb) fail("the first word must be a verb.");
  if (request.options[option::kHelp])
    fail("--help has no JSON. It says:\n{}", verb_help(*request.verb, Interface::kShell));
  CapturingConsole console;
  Session session(Session::Commands::kOne);
  const Status status = run_shell_command(words, session, console);
  return {static_cast<int>(status), console.output, console.warnings};
}

void bind_types(py::module_& module) {
  const auto without_gil = py::call_guard<py::gil_scoped_release>();
  py::class_<TypeHandle>(module, "TypeHandle")
      .def_readonly("name", &TypeHandle::name)
      .def_property_readonly("size", [](const TypeHandle& self) { return self.type->size; })
      .def_property_readonly("align", [](const TypeHandle& self) { return self.type->align; })
      .def_property_readonly("padding_bits",
                             [](const TypeHandle& self) { return self.type->padding_bits.count(); })
      .def("json", &TypeHandle::json, without_gil)
      .def("text", &TypeHandle::text, without_gil)
      .def("declared_at", &TypeHandle::declared_at, without_gil)
      .def("best_size", &TypeHandle::best_size, without_gil)
      .def("moved_to", &TypeHandle::moved_to, without_gil)
      .def("reorder_json", &TypeHandle::reorder_json, without_gil)
      .def("why_json", &TypeHandle::why_json, without_gil);
  py::class_<InstanceList>(module, "InstanceList")
      .def_property_readonly("type", &InstanceList::type)
      .def_property_readonly("addresses", &InstanceList::addresses)
      .def_property_readonly("warnings", &InstanceList::warnings)
      .def("values", &InstanceList::values, without_gil)
      .def("json", &InstanceList::json, without_gil)
      .def("text", &InstanceList::text, without_gil);
  py::class_<Binary>(module, "Binary")
      .def(py::init([](std::string program, std::string core, std::optional<uint64_t> pid,
                       std::string sysroot) {
        const py::gil_scoped_release released;
        return Binary({.program = std::move(program),
                       .core = std::move(core),
                       .pid = pid,
                       .sysroot = std::move(sysroot)});
      }))
      .def("value", &Binary::value, without_gil)
      .def(
          "instances",
          [](const Binary& self, const std::string& name, const std::optional<TypeHandle>& type) {
            return InstanceList(self.source(), name, type);
          },
          without_gil)
      .def("find", &Binary::find, without_gil)
      .def("records", &Binary::records, without_gil)
      .def("suggestions", &Binary::suggestions, without_gil);
  module.def("run", run_verb, without_gil);
}

void bind_commands(py::module_& module) {
  py::class_<Session>(module, "Session")
      .def(py::init([] { return Session(Session::Commands::kMany); }))
      .def("run_line",
           [](Session& self, const std::string& line, py::object host, py::object console) {
             PythonHost native_host(std::move(host));
             PythonConsole native_console(std::move(console));
             self.run_line(line, native_host, native_console);
           });
  module.def("help_text", [] { return general_help(Interface::kDebugger); });
  module.def("refuse_side_effects", refuse_side_effects);
  module.def("completions", complete_command);
  module.def("dwarf_registers", dwarf_registers);
}

}  // namespace
}  // namespace padlens

PYBIND11_MODULE(_core, module) {
  namespace py = pybind11;
  static const py::handle error = py::exception<padlens::Error>(module, "Error").release();
  static const py::handle needs_call =
      py::exception<padlens::NeedsCall>(module, "NeedsCall", error).release();
  static const py::handle needs_debugger =
      py::exception<padlens::NeedsDebugger>(module, "NeedsDebugger", error).release();
  static const py::handle unknown_name =
      py::exception<padlens::UnknownName>(module, "UnknownName", error).release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const padlens::Interrupted&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const padlens::NeedsCall&) {
      PyErr_SetString(needs_call.ptr(), padlens::describe_current_exception().c_str());
    } catch (const padlens::NeedsDebugger&) {
      PyErr_SetString(needs_debugger.ptr(), padlens::describe_current_exception().c_str());
    } catch (const padlens::UnknownName&) {
      PyErr_SetString(unknown_name.ptr(), padlens::describe_current_exception().c_str());
    } catch (const padlens::Error&) {
      PyErr_SetString(error.ptr(), padlens::describe_current_exception().c_str());
    }
  });
  module.attr("version") = PADLENS_VERSION;
  padlens::bind_types(module);
  padlens::bind_commands(module);
}
