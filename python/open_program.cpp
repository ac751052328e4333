#include "open_program.h"

#include <absl/cleanup/cleanup.h>

#include "python_host.h"
#include "support/error.h"
#include "target/file_host.h"

namespace padlens {

OpenProgram::OpenProgram(const SnapshotOptions& options) {
  CapturingConsole console;
  if (options.core.empty() && !options.pid) {
    host_ = std::make_unique<FileHost>(std::vector{options.program});
    program_ = std::make_shared<Program>(Program::Settings());
    program_->update(host_->modules());
  } else {
    host_ = std::make_unique<Snapshot>(options, console);
    program_ = host_->snapshot()->program();
    host_->snapshot()->source()->resume();
    if (!options.pid) core_.emplace(host_->process().core_path);
  }
  use({}, [](Context& context) {
    if (!context.is_on_files()) context.need_process("The program");
    context.need_debug_info();
  });
}

std::unique_lock<std::mutex> OpenProgram::lock(const Program& program) {
  std::unique_lock held(mutex_);
  std::optional<std::string> path = program.overwritten_file();
  if (core_ && core_->was_overwritten()) path = core_->path();
  if (path) fail("{} has changed since it was opened: open it again.", *path);
  return held;
}

std::shared_ptr<Program> OpenProgram::program() {
  const std::scoped_lock held(mutex_);
  return program_;
}

std::vector<std::string> OpenProgram::use(const Options& options,
                                          const std::function<void(Context&)>& work) {
  const auto held = lock(*program());
  CapturingConsole console;
  Snapshot* snapshot = host_->snapshot();
  const absl::Cleanup let_go = [&] {
    if (snapshot != nullptr) snapshot->source()->resume();
  };
  if (snapshot != nullptr) {
    snapshot->start_over(options[option::kThread], options[option::kFrame], console);
    program_ = snapshot->program();
  }
  const Request request{.is_from_shell = true, .options = options};
  Context context(session_, program_, *host_, console, request);
  work(context);
  context.release_process();
  std::vector<std::string> warnings = context.warnings();
  for (std::string& warning : warnings) warning = printable(warning);
  return warnings;
}

}  // namespace padlens
