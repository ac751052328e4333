#include "support/scratch_folder.h"

#include <cstring>

#include "support/error.h"

namespace padlens {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  const std::filesystem::path parent = std::filesystem::absolute(is_chosen ? chosen : "/tmp");
  std::string name = parent / "padlens-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    fail(
        "cannot make a temporary folder in {}{}: {}. Set TMPDIR to a folder that you can write in.",
        parent.string(), is_chosen ? ", which TMPDIR names" : "", std::strerror(errno));
  }
  path_ = name;
  Pipe lifeline;
  try {
    remover_ = start_process({.command = {"/bin/sh", "-c", "read -r _; rm -rf -- \"$0\"", name},
                              .descriptors = {{0, lifeline.reader.get()}},
                              .is_set_apart = true});
    lifeline_ = std::move(lifeline.writer);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): with no shell, the destructor remains.
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  if (remover_ == 0) return;
  kill(remover_, SIGKILL);
  wait_for(remover_);
}

}  // namespace padlens
