// The native side of padlens.Binary and padlens.Type. Every call here may run without the GIL.
#pragma once

#include "open_program.h"
#include "verbs/show/show.h"

namespace padlens {

std::string json_of_object(const Object& object, const ShowOptions& options);
std::string table_of_object(const Object& object, const ShowOptions& options);

struct TypeHandle {
  std::shared_ptr<OpenProgram> source;
  std::shared_ptr<Program> program;
  const Type* type = nullptr;
  std::string name;
  std::vector<std::shared_ptr<TypeArena>> made_in;  // Of a what-if.

  // Of the type alone, or of `data` laid out as one.
  std::string json(const std::optional<std::string>& data, bool all) const;
  std::string text(const std::optional<std::string>& data, bool all) const;
  std::pair<std::string, uint32_t> declared_at() const;
  std::optional<uint64_t> best_size() const;
  TypeHandle moved_to(const std::string& abi, std::optional<uint32_t> pack) const;
  std::string reorder_json(const std::vector<std::string>& pinned, bool free_first) const;
  std::string why_json() const;

  std::unique_lock<std::mutex> lock() const { return source->lock(*program); }
};

// A value as JSON and as a table, and the warnings on it.
using ShownValue = std::tuple<std::string, std::string, std::vector<std::string>>;

class Binary {
 public:
  explicit Binary(const SnapshotOptions& options)
      : source_(std::make_shared<OpenProgram>(options)) {}

  const std::shared_ptr<OpenProgram>& source() const { return source_; }
  std::vector<TypeHandle> find(const std::string& name) const;
  std::vector<TypeHandle> records() const;
  std::string suggestions(const std::string& name) const;
  ShownValue value(const std::string& expression, std::optional<uint64_t> thread,
                   std::optional<uint64_t> frame, bool all, bool is_static) const;

 private:
  std::vector<TypeHandle> collect(
      const std::function<std::vector<FoundType>(Program&)>& search) const;

  std::shared_ptr<OpenProgram> source_;
};

}  // namespace padlens
