// Opens a file, and gives the sources that can be read from it.
#pragma once

#include <memory>

#include "sources/call_frames.h"
#include "sources/object_file.h"
#include "sources/type_source.h"
#include "sources/variable_source.h"
#include "support/progress.h"

namespace padlens {

// The parts last as long as the whole. Debug info is read only once a question needs it.
class DebugInfo {
 public:
  virtual ~DebugInfo() = default;

  virtual ObjectFile& file() = 0;
  virtual TypeSource& types() = 0;
  virtual VariableSource& variables() = 0;
  virtual const CallFrames& call_frames() = 0;
};

struct DebugInfoOptions {
  Progress* progress = nullptr;
  // Keep what the first look-up has read, at a cost in memory, to make later ones quick.
  bool many_lookups = false;
  // Ask the debuginfod servers in DEBUGINFOD_URLS for a debug file that is not on this machine.
  std::function<bool()> may_download;
  // Separate debug files are also looked for under this folder.
  std::string sysroot;
  // The definition, from another module, of a record that this file only declares.
  std::function<const Type*(const std::string& name, DebugInfo& asker)> complete_elsewhere;
};

// Fails, naming the file and the cause, unless it is ELF or BTF and this build has the reader.
std::shared_ptr<DebugInfo> open_debug_info(const std::string& path, DebugInfoOptions options);

}  // namespace padlens
