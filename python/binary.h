// The native side of padlens.Binary and padlens.Type. Every call here may run without the GIL.
#pragma once

#include <mutex>

#include "target/file_host.h"

namespace padlens {

class Program;

// Types are built lazily, so one thread at a time may use those of a file.
struct OpenFile {
  std::shared_ptr<Program> program;
  std::mutex mutex;

  // Fails if a file was overwritten, as reading it could then crash.
  std::unique_lock<std::mutex> lock();
};

struct TypeHandle {
  std::shared_ptr<OpenFile> file;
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
};

class Binary {
 public:
  explicit Binary(const std::string& path);

  std::vector<TypeHandle> find(const std::string& name) const;
  std::vector<TypeHandle> records() const;
  std::string suggestions(const std::string& name) const;

 private:
  std::vector<TypeHandle> collect(
      const std::function<std::vector<FoundType>(Program&)>& search) const;

  std::shared_ptr<OpenFile> file_;
};

}  // namespace padlens
