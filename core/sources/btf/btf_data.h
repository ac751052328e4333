// BTF as libbpf has parsed it.
//
// A kernel module's BTF is split: it continues the numbering of its kernel's types and strings, and
// means nothing with any other kernel's. So this also finds that base, and checks that it fits.
#pragma once

#include <memory>
#include <string>

#include "support/text.h"

struct btf;

namespace padlens {

class BtfData {
 public:
  static BtfData of_raw_file(const std::string& path);
  // The arguments are the content of an ELF file's .BTF, .BTF.base and .modinfo.
  static BtfData of_section(const std::string& path, ByteView content, ByteView own_base,
                            ByteView module_info);

  // Null if it cannot be read, for the reason in `problem`.
  const btf* get() const { return problem_.empty() ? btf_.get() : nullptr; }
  const std::string& problem() const { return problem_; }
  const std::string& path() const { return path_; }
  // Whether the base has only the names and sizes of the kernel's records, as in .BTF.base.
  bool has_outline_as_base() const { return has_outline_as_base_; }
  // Types with lower numbers are the base's.
  uint32_t first_own_type() const;

 private:
  void find_base_and_parse(std::string_view kernel_release);

  std::string path_;
  std::string problem_;
  bool has_outline_as_base_ = false;
  std::shared_ptr<btf> base_;
  std::shared_ptr<btf> btf_;
};

}  // namespace padlens
