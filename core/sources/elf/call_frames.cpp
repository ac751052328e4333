#include "sources/elf/call_frames.h"

#include <dwarf.h>

#include <array>
#include <cstdlib>

namespace padlens {
namespace {

using FrameState = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

FrameState frame_state_at(const ElfFile& file, uint64_t pc) {
  Dwarf_Frame* state = nullptr;
  for (const auto table : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    if (dwarf_cfi_addrframe(table(file.modules().front(), &bias), pc, &state) == 0) break;
  }
  return {state, &std::free};
}

}  // namespace

std::optional<FrameRule> frame_rule_at(const ElfFile& file, uint64_t pc) {
  const FrameState state = frame_state_at(file, pc);
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(state.get(), &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
    return std::nullopt;
  return FrameRule{.cfa_register = static_cast<unsigned>(rule->number),
                   .cfa_offset = static_cast<int64_t>(rule->number2)};
}

std::optional<int64_t> saved_register_offset_at(const ElfFile& file, uint64_t pc, unsigned number) {
  const FrameState state = frame_state_at(file, pc);
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(state.get(), static_cast<int>(number), room.data(), &rule, &count) != 0)
    return std::nullopt;
  if (count == 0 && rule == nullptr) return 0;
  if (count == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst)
    return static_cast<int64_t>(rule[1].number);
  return std::nullopt;
}

}  // namespace padlens
