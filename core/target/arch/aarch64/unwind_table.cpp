#include "target/arch/aarch64/unwind_table.h"

#include <dwarf.h>

#include "model/bits.h"
#include "target/arch/aarch64/instruction.h"

namespace padlens::aarch64 {
namespace {

constexpr int kDataAlignment = -8;

// As a signed LEB128, for a number from -64 to 63.
constexpr uint8_t small_number(int64_t number) { return number & 0x7f; }

// How a table makes a stub's frame look.
struct Disguise {
  uint8_t pc_column;
  uint8_t past_pc;   // What is added to the address of the function's next instruction.
  uint8_t below_sp;  // How far the stub's frame starts below the function's stack pointer.
};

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

  // Each of these two returns the place of the entry.
  size_t begin_common_entry(std::string_view augmentation, uint8_t address_form, Disguise look) {
    const size_t start = add_number(0);
    add_number(0);
    add({1});
    bytes.append_range(augmentation);
    add({0, kInstructionSize, small_number(kDataAlignment), look.pc_column, 1, address_form});
    add({DW_CFA_def_cfa_sf, kStackPointer, small_number(-look.below_sp / kDataAlignment)});
    return start;
  }
  size_t begin_entry(size_t common) {
    const size_t start = add_number(0);
    add_number(bytes.size() - common);
    return start;
  }

  void add_rows(std::span<const UnwindRow> rows, Disguise look) {
    add({0});  // There is no augmentation data.
    for (UnwindRow last; const UnwindRow& row : rows) {
      // No stub has as many instructions between two rows as this cannot count.
      add({DW_CFA_advance_loc1,
           static_cast<uint8_t>((row.offset - last.offset) / kInstructionSize)});
      if (row.pc != last.pc) {
        add({DW_CFA_val_expression, look.pc_column, 9, DW_OP_const8u});
        add_number(row.pc + look.past_pc, 8);
      }
      if (row.stack_distance != last.stack_distance)
        add({DW_CFA_def_cfa_offset_sf,
             small_number((row.stack_distance - look.below_sp) / kDataAlignment)});
      if (row.has_saved_link)
        add({DW_CFA_offset_extended_sf, kLinkRegister,
             small_number((look.below_sp - 8) / kDataAlignment)});
      if (!row.has_saved_link && last.has_saved_link) add({DW_CFA_restore | kLinkRegister});
      last = row;
    }
  }
};

}  // namespace

std::vector<uint8_t> unwind_table(std::span<const UnwindRow> rows, uint64_t code_size) {
  // x17 is lost at any call, so no unwinder misses it.
  constexpr Disguise kSignalHandler{.pc_column = 17, .past_pc = 0, .below_sp = 0};
  constexpr uint8_t kNearAddress = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
  TableBytes table;
  // The header has no index, so an unwinder goes through the entries, which start right after it.
  table.add({1, kNearAddress, DW_EH_PE_omit, DW_EH_PE_omit});
  table.add_number(4);

  const size_t common = table.begin_common_entry("zRS", kNearAddress, kSignalHandler);
  table.end_entry(common);

  const size_t entry = table.begin_entry(common);
  const size_t code_start = table.add_number(0);
  table.add_number(code_size);
  table.add_rows(rows, kSignalHandler);
  table.end_entry(entry);
  table.add_number(0);
  table.set(code_start, table.bytes.size() - code_start);
  return table.bytes;
}

// A debugger takes a frame for a callee's only if it starts below the caller's. That start is also
// what makes LLDB trust this table more than its own reading of the code.
std::vector<uint8_t> debuggers_unwind_table(std::span<const UnwindRow> rows, AddressRange code) {
  constexpr Disguise kCallee{.pc_column = 32, .past_pc = kInstructionSize, .below_sp = 16};
  TableBytes table;
  const size_t common = table.begin_common_entry("zR", DW_EH_PE_udata8, kCallee);
  table.add({DW_CFA_val_expression, kStackPointer, 2, DW_OP_plus_uconst, kCallee.below_sp});
  table.end_entry(common);

  const size_t entry = table.begin_entry(common);
  table.add_number(code.begin, 8);
  table.add_number(code.size(), 8);
  table.add_rows(rows, kCallee);
  table.end_entry(entry);
  table.add_number(0);
  return table.bytes;
}

}  // namespace padlens::aarch64
