// What LLDB knows of a type but has no call for. It prints the access of members in a type's
// description, and the line of a declaration in the output of `image lookup`.
#pragma once

#include <lldb/API/LLDB.h>

#include <map>

#include "model/type.h"

namespace padlens {

// A record's definition, as LLDB prints it.
class Definition {
 public:
  explicit Definition(lldb::SBType type);

  // LLDB gives `typedef struct {...} Name` the typedef's name everywhere else.
  bool has_tag() const;
  // In their declared order, with no types yet.
  std::vector<DirectBase> bases() const;
  // The fields must be in their declared order.
  void set_access_of_fields(Record& record) const;

 private:
  std::vector<std::string> lines_;
};

class DeclarationFinder {
 public:
  explicit DeclarationFinder(const lldb::SBTarget& target) : target_(target) {}

  // Empty if the type has no name, or if namesakes of its size stand at different places.
  SourceLine place_of(lldb::SBType type);

 private:
  // LLDB prints only a file's last name. That stays if several of the module's files have it.
  std::string whole_path(const std::string& module_path, const std::string& name);

  lldb::SBTarget target_;
  std::map<std::string, std::map<std::string, std::string>> paths_by_module_;
};

}  // namespace padlens
