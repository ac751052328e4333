// A unified diff that moves declarations in the user's own files.
#pragma once

#include <filesystem>
#include <map>

#include "abi/smallest_order.h"
#include "support/unified_diff.h"
#include "verbs/reorder/record_text.h"

namespace padlens {

class Patch {
 public:
  explicit Patch(const std::string& program_path);

  // Returns the order that the diff gives, which has the wanted size. Fails with the reason, and
  // then adds nothing. `compiled` is the record as the build has it, without any what-if.
  Reordering add(const Reordering& wanted, const Type& compiled);
  std::string diff() const;

 private:
  struct File {
    std::string source;
    std::vector<SourceToken> tokens;
    std::vector<TextEdit> edits;
  };

  File& file_at(const std::string& path);

  std::filesystem::file_time_type built_;
  std::map<std::string, File> files_;  // By their paths from the current folder.
};

}  // namespace padlens
