// Every object of one type in a core or a process, for scripts that go through hundreds of
// thousands.
//
// Their bytes are copied at once, so that they all show one moment of a process. A script mostly
// wants a few members of each, so the text of a member is worked out for many instances in one
// call.
#pragma once

#include "binary.h"

namespace padlens {

class InstanceList {
 public:
  InstanceList(std::shared_ptr<OpenProgram> source, const std::string& type_name,
               const std::optional<TypeHandle>& type);

  const TypeHandle& type() const { return type_; }
  const std::vector<uint64_t>& addresses() const { return addresses_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // The value of one member in each of up to `count` instances. `path` has its place among the
  // members or elements at each level.
  std::vector<std::optional<std::string>> values(const std::vector<uint64_t>& path, size_t first,
                                                 size_t count) const;
  // Of one instance.
  std::string json(size_t index) const;
  std::string text(size_t index) const;

 private:
  void copy_bytes(Context& context);
  Object object(size_t index, Context& context) const;

  TypeHandle type_;
  std::vector<uint64_t> addresses_;
  std::vector<uint8_t> bytes_;
  // Only for the instances that could not be read whole.
  std::map<size_t, Mask> missing_;
  std::vector<std::string> warnings_;
};

}  // namespace padlens
