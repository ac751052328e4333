#include "sources/elf/debug_file_search.h"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <mutex>

#include "support/error.h"

namespace padlens {
namespace {

// libdebuginfod takes its servers from here, and has no other switch.
constexpr const char* kServersVariable = "DEBUGINFOD_URLS";

struct Download {
  Progress* progress;
  std::string notice;
};
Download* current_download = nullptr;

// libdebuginfod calls this only while it is on the network. Any result but zero stops it.
int show_download(void* /*client*/, long done, long total) {
  try {
    if (!current_download->notice.empty())
      current_download->progress->announce(std::exchange(current_download->notice, ""));
    current_download->progress->step("Downloading debug info", std::max(done, 0L),
                                     std::max(total, 0L));
    return 0;
  } catch (const Interrupted&) {
    return 1;
  }
}

// libdw loads libdebuginfod only when it is needed, as that takes longer than most commands.
void report_progress_of(Dwfl* session) {
  void* client = dwfl_get_debuginfod_client(session);
  void* library = client != nullptr ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : nullptr;
  if (library == nullptr) return;
  using SetProgress = void (*)(void*, decltype(&show_download));
  reinterpret_cast<SetProgress>(dlsym(library, "debuginfod_set_progressfn"))(client, show_download);
}

}  // namespace

int find_debug_file(Dwfl_Module* module, void** user_data, const char* module_name, Dwarf_Addr base,
                    const char* file_name, const char* link, GElf_Word checksum,
                    char** found_name) {
  const auto* search = static_cast<const DebugFileSearch*>(*user_data);
  const auto find = [&] {
    return dwfl_standard_find_debuginfo(module, user_data, module_name, base, file_name, link,
                                        checksum, found_name);
  };
  static std::mutex variable_mutex;
  const std::scoped_lock lock(variable_mutex);
  const char* variable = std::getenv(kServersVariable);
  const std::string servers(trimmed(variable != nullptr ? variable : ""));
  int file = -1;
  if (servers.empty()) {
    file = find();
  } else {
    const absl::Cleanup restore = [old = std::string(variable)] {
      setenv(kServersVariable, old.c_str(), 1);
    };
    setenv(kServersVariable, "", 1);
    file = find();
  }
  if (search == nullptr) return file;
  if (file < 0 && !servers.empty() && search->options->may_download &&
      search->options->may_download()) {
    Download download{
        .progress = search->options->progress,
        .notice = fmt::format("Asking {} for the debug info of {}.", servers, module_name)};
    current_download = &download;
    report_progress_of(search->session);
    file = find();
    current_download = nullptr;
  }
  if (file >= 0 && *found_name != nullptr) search->files_read->emplace_back(*found_name);
  return file;
}

}  // namespace padlens
