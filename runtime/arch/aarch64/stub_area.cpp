// Stubs lie in pages near their module, which start with their unwind table. Unwinders in the
// process ask the loader which table covers an address, so the runtime answers for those pages.
#include "stub_area.h"

#include <sys/auxv.h>

#include "real_functions.h"
#include "runtime.h"
#include "slot_pages.h"

extern "C" {
__attribute__((used)) bool padlens_has_sve;
void padlens_named_sink_entry();

// The stub has put the function's x16 and x30 after the call.
__attribute__((used)) void padlens_at_named_sink(const padlens::protocol::NamedSinkCall* call,
                                                 uint64_t frame_pointer) {
  const auto* kept = reinterpret_cast<const uint64_t*>(call + 1);
  padlens::runtime::inspect_named_sink(
      *call, {call->return_address, reinterpret_cast<uint64_t>(kept + 2), frame_pointer, kept[1]});
}
}

namespace padlens::runtime {

void release_unused_stub_area() {}

void open_stub_area(protocol::ModulesLoaded& facts) {
  padlens_has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
  facts.named_sink_entry = reinterpret_cast<uint64_t>(&padlens_named_sink_entry);
}

PADLENS_WRAPPER int wrap__dl_find_object(void* address, dl_find_object* found) noexcept {
  // The pages may lie between a program's code and its data, where the loader would name it.
  const uintptr_t start = slot_range_holding(reinterpret_cast<uintptr_t>(address));
  if (start == 0) return REAL(_dl_find_object)(address, found);
  void* table = __builtin_bit_cast(void*, start);
  *found = {.dlfo_map_start = table,
            .dlfo_map_end = static_cast<char*>(address) + 1,
            .dlfo_eh_frame = table};
  return 0;
}
PADLENS_INTERPOSE(_dl_find_object)

}  // namespace padlens::runtime

static_assert(sizeof(padlens::protocol::NamedSinkCall) == 32 &&
                  offsetof(padlens::protocol::NamedSinkCall, return_address) == 16,
              "the directives below spell these out");
// It keeps the flags and every register, as the sink has yet to read its arguments. To an unwinder
// it is a signal handler that has interrupted the hooked instruction, so the stub is passed over.
asm(R"(
  .pushsection .text
  .arch_extension sve
  .macro each_vector operation, kind, scale
  .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  \operation \kind\number, [sp, \number \scale]
  .endr
  .endm
  .macro each_register operation
  .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,17,18
  \operation x\number, [x29, 32 + 8 * \number]
  .endr
  .endm
  .macro each_predicate operation
  .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
  \operation p\number, [sp, \number, mul vl]
  .endr
  .endm

  .balign 4
  .globl padlens_named_sink_entry
  .hidden padlens_named_sink_entry
  .type padlens_named_sink_entry, %function
padlens_named_sink_entry:
  .cfi_startproc
  .cfi_signal_frame
  .cfi_return_column x17
  .cfi_def_cfa_offset 48
  .cfi_offset x17, -32
  .cfi_offset x30, -8
  hint 34
  stp x29, x30, [sp, -192]!
  .cfi_adjust_cfa_offset 192
  .cfi_rel_offset x29, 0
  mov x29, sp
  .cfi_def_cfa_register x29
  each_register str
  mrs x0, nzcv
  mrs x1, fpsr
  stp x0, x1, [x29, 16]
  adrp x0, padlens_has_sve
  ldrb w0, [x0, :lo12:padlens_has_sve]
  cbnz w0, 1f

  sub sp, sp, 512
  each_vector str, q, "* 16"
  bl 3f
  each_vector ldr, q, "* 16"
  b 2f

1:addvl sp, sp, -32
  each_vector str, z, ", mul vl"
  addvl sp, sp, -2
  each_predicate str
  bl 3f
  each_predicate ldr
  addvl sp, sp, 2
  each_vector ldr, z, ", mul vl"

2:ldp x0, x1, [x29, 16]
  msr nzcv, x0
  msr fpsr, x1
  each_register ldr
  mov sp, x29
  .cfi_remember_state
  ldp x29, x30, [sp], 192
  .cfi_def_cfa sp, 48
  .cfi_restore x29
  ret

  .cfi_restore_state
3:add x0, x29, 192
  ldr x1, [x29]
  b padlens_at_named_sink
  .cfi_endproc
  .size padlens_named_sink_entry, . - padlens_named_sink_entry
  .popsection
)");
