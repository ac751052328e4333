#include "target/arch/aarch64/unwind_table.h"

#include <dwarf.h>

#include "model/bits.h"
#include "target/arch/aarch64/instruction.h"

namespace padlens::aarch64 {
namespace {

// x17 is lost at any call, so no unwinder misses it.
constexpr uint8_t kPcColumn = 17;
constexpr uint8_t kNearAddress = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
constexpr uint8_t kMinusEight = 0x78;  // As a signed LEB128.

class TableBytes {
 public:
  std::vector<uint8_t> bytes;

  void add(std::initializer_list<uint8_t> more) { bytes.append_range(more); }
  // Returns its place.
  size_t add_number(uint64_t value, unsigned size = 4) {
    bytes.resize(bytes.size() + size);
    set(bytes.size() - size, value, size);
    return bytes.size() - size;
  }
  void set(size_t place, uint64_t value, unsigned size = 4) {
    for (unsigned i = 0; i < size; ++i) bytes[place + i] = value >> (8 * i);
  }
  // An entry starts with its length.
  void end_entry(size_t start) {
    bytes.resize(round_up(bytes.size(), 4), DW_CFA_nop);
    set(start, bytes.size() - start - 4);
  }
};

}  // namespace

std::vector<uint8_t> unwind_table(std::span<const UnwindRow> rows, uint64_t code_size) {
  TableBytes table;
  // The header has no index, so an unwinder goes through the entries, which start right after it.
  table.add({1, kNearAddress, DW_EH_PE_omit, DW_EH_PE_omit});
  table.add_number(4);

  const size_t common = table.add_number(0);
  table.add_number(0);
  table.add({1, 'z', 'R', 'S', 0, kInstructionSize, kMinusEight, kPcColumn, 1, kNearAddress});
  table.add({DW_CFA_def_cfa, kStackPointer, 0});
  table.end_entry(common);

  const size_t entry = table.add_number(0);
  table.add_number(table.bytes.size() - common);
  const size_t code_start = table.add_number(0);
  table.add_number(code_size);
  table.add({0});
  for (UnwindRow last; const UnwindRow& row : rows) {
    // No stub has as many instructions between two rows as this cannot count.
    table.add(
        {DW_CFA_advance_loc1, static_cast<uint8_t>((row.offset - last.offset) / kInstructionSize)});
    if (row.pc != last.pc) {
      table.add({DW_CFA_val_expression, kPcColumn, 9, DW_OP_const8u});
      table.add_number(row.pc, 8);
    }
    if (row.stack_distance != last.stack_distance)
      table.add({DW_CFA_def_cfa_offset, static_cast<uint8_t>(row.stack_distance)});
    if (row.has_saved_link) table.add({DW_CFA_offset | kLinkRegister, 1});
    if (!row.has_saved_link && last.has_saved_link) table.add({DW_CFA_restore | kLinkRegister});
    last = row;
  }
  table.end_entry(entry);
  table.add_number(0);
  table.set(code_start, table.bytes.size() - code_start);
  return table.bytes;
}

}  // namespace padlens::aarch64
