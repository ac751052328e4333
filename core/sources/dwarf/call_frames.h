// Call frame information from .eh_frame, or else from .debug_frame. libdw runs its programs.
#pragma once

#include "sources/call_frames.h"
#include "sources/elf/elf_file.h"

namespace padlens {

class DwarfCallFrames final : public CallFrames {
 public:
  explicit DwarfCallFrames(const ElfFile& file) : file_(file) {}

  std::optional<FrameRule> frame_rule(uint64_t pc) const override;
  std::optional<int64_t> saved_register_offset(uint64_t pc, unsigned number) const override;
  std::optional<Caller> caller_of(const FrameContext& context,
                                  unsigned register_count) const override;

 private:
  const ElfFile& file_;
};

}  // namespace padlens
