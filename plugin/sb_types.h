// Model types from LLDB's API, for modules that the DWARF reader does not serve. It stays thin:
// what the API cannot tell is marked unknown.
#pragma once

#include <lldb/API/LLDB.h>

#include <map>

#include "sources/type_source.h"

namespace padlens {

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

class SbTypes final : public TypeSource {
 public:
  explicit SbTypes(lldb::SBTarget target);

  std::vector<FoundType> find_types(const NameQuery& query, std::optional<uint64_t> pc) override;
  const Type* convert(lldb::SBType type);

 private:
  const Type* build(lldb::SBType type, const std::string& name);
  const Type* build_scalar(lldb::SBType type, Type draft);
  const Type* build_array(lldb::SBType type, const std::string& name);
  const Type* build_record(lldb::SBType type, Type draft);
  void add_bases(lldb::SBType& type, Record& record);
  const Type* settle(Type draft);

  lldb::SBTarget debugged_;
  const Target& target_;
  TypeArena arena_;
  std::multimap<std::string, std::pair<lldb::SBType, const Type*>> known_;
  unsigned depth_ = 0;
};

// Records get their sizes and fields only if `module`, the one with their DIEs, is given.
TypeSketch sketch_of(const lldb::SBType& type, const std::optional<lldb::SBModule>& module);

}  // namespace padlens
