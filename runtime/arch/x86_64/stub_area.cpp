// Every unwinder, in the process or outside it, finds call frame information through the module
// that holds an address. So stubs lie inside this library, and one fixed entry describes them all.
// It makes a stub look like a function that was called by the instruction it stands in for. The two
// numbers that differ between stubs are read from the StubUnwinding of the current address.
//
// The runtime must have no thread-local variable: LLDB 14 would then lose track of this area.
#include "stub_area.h"

#include <sys/mman.h>

#include "system_calls.h"

extern "C" {
extern char padlens_stubs[];
void padlens_named_sink_entry();

__attribute__((used)) void padlens_at_named_sink(const padlens::protocol::NamedSinkCall* call,
                                                 uint64_t frame_pointer) {
  const auto stack_pointer = reinterpret_cast<uint64_t>(call + 1) + padlens::protocol::kRedZone;
  padlens::runtime::inspect_named_sink(*call, {call->return_address, stack_pointer, frame_pointer});
}
}

namespace padlens::runtime {

void release_unused_stub_area() {
  using protocol::kPageSize, protocol::kStubAreaSize;
  const SystemCalls system_call;
  if (!system_call) return;
  const uint64_t kept =
      (stub_bytes_used.exchange(kStubAreaSize) + kPageSize - 1) / kPageSize * kPageSize;
  if (kept == kStubAreaSize) return;
  for (const size_t half : {size_t{0}, kStubAreaSize})
    system_call(SYS_munmap, padlens_stubs + half + kept, kStubAreaSize - kept);
}

void open_stub_area(protocol::ModulesLoaded& facts) {
  if (mprotect(padlens_stubs, 2 * protocol::kStubAreaSize, PROT_READ | PROT_EXEC) != 0) return;
  facts.stub_area = reinterpret_cast<uint64_t>(padlens_stubs);
  facts.named_sink_entry = reinterpret_cast<uint64_t>(&padlens_named_sink_entry);
}

}  // namespace padlens::runtime

static_assert(padlens::protocol::kStubAreaSize == 1 << 24 && padlens::protocol::kStubGranule == 16,
              "the directives below spell these out");
asm(R"(
  .pushsection .bss.padlens_stubs, "aw", @nobits
  .balign 4096
  .globl padlens_stubs
  .hidden padlens_stubs
  .type padlens_stubs, @function
padlens_stubs:
  .cfi_startproc
  # DW_CFA_def_cfa_expression: *((rip >> 4 << 4) + (1 << 24) + 8) + rsp
  .cfi_escape 0x0f, 15, 0x80, 0, 0x34, 0x25, 0x34, 0x24, 0x23, 0x88, 0x80, 0x80, 8, 0x06, 0x77, 0, 0x22
  # DW_CFA_expression: the return address is at (rip >> 4 << 4) + (1 << 24)
  .cfi_escape 0x10, 16, 11, 0x80, 0, 0x34, 0x25, 0x34, 0x24, 0x23, 0x80, 0x80, 0x80, 8
  .skip 1 << 24
  .cfi_endproc
  .size padlens_stubs, . - padlens_stubs
  .skip 1 << 24
  .popsection

  # Keeps the flags and every register, as the sink has yet to read its arguments.
  .pushsection .text
  .globl padlens_named_sink_entry
  .hidden padlens_named_sink_entry
  .type padlens_named_sink_entry, @function
padlens_named_sink_entry:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  pushfq
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\register
  .endr
  # XSAVE's standard form holds the x87, SSE, AVX and AVX-512 registers in 2,688 bytes. Its header,
  # at 512, must start as zeros.
  sub $2688, %rsp
  and $-64, %rsp
  xor %edx, %edx
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  mov %rdx, \offset(%rsp)
  .endr
  mov $0xe7, %eax
  xsave64 (%rsp)
  lea 16(%rbp), %rdi
  mov (%rbp), %rsi
  call padlens_at_named_sink
  xor %edx, %edx
  mov $0xe7, %eax
  xrstor64 (%rsp)
  lea -80(%rbp), %rsp
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  popfq
  pop %rbp
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
  ret
  .cfi_endproc
  .size padlens_named_sink_entry, . - padlens_named_sink_entry
  .popsection
)");
