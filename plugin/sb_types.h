// Model types from LLDB's API, for modules that the DWARF reader does not serve. What the API
// cannot tell is marked unknown.
#pragma once

#include <lldb/API/LLDB.h>

#include <map>

#include "sb_declarations.h"
#include "sources/type_source.h"

namespace padlens {

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

class SbTypes final : public TypeSource {
 public:
  explicit SbTypes(lldb::SBTarget target);

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) override;
  // Those of the main program and of each library that is not the system's.
  std::vector<FoundType> records(NameFilter is_wanted) override;
  const Type* convert(lldb::SBType type);

 private:
  const Type* build(lldb::SBType type, const std::string& name);
  const Type* build_scalar(lldb::SBType type, Type draft);
  const Type* build_array(lldb::SBType type, const std::string& name);
  const Type* build_record(lldb::SBType type, Type draft);
  void add_bases(lldb::SBType& type, const Definition& definition, Record& record);
  Language language_of(lldb::SBType& type, const Type& draft);
  const Type* settle(Type draft);
  // Fails instead if LLDB would crash.
  void run_guarded(const std::function<void()>& look_up, const std::string& subject);

  lldb::SBTarget debugged_;
  const Target& target_;
  TypeArena arena_;
  DeclarationFinder declarations_;
  // Nothing for a module that has both C and C++.
  std::map<std::string, std::optional<Language>> module_languages_;
  std::multimap<std::string, std::pair<lldb::SBType, const Type*>> known_;
  unsigned depth_ = 0;
};

// Records get their sizes and fields only if `module`, the one with their DIEs, is given.
TypeSketch sketch_of(const lldb::SBType& type, const std::optional<lldb::SBModule>& module);

}  // namespace padlens
