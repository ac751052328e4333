// What the runtime cannot say in C++, for AArch64.
#pragma once

#include <arm_neon.h>

#include "protocol.h"

// The whole code of a function that only hands over to another. `hint 34` is `bti c`.
#define PADLENS_JUMP_TO "hint 34; b "
// The caller's, as it was at the call. clang's __builtin_dwarf_cfa gives the frame pointer.
#ifdef __clang__
#define PADLENS_STACK_POINTER_AT_CALL __builtin_sponentry()
#else
#define PADLENS_STACK_POINTER_AT_CALL __builtin_dwarf_cfa()
#endif

namespace padlens::runtime {

// A bit for each of sixteen bytes that is less than -1, as a signed number.
inline uint64_t below_minus_one(const uint8_t* bytes) {
  const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040'2010'0804'0201));
  const uint8x16_t bits = weights & vcltq_s8(vreinterpretq_s8_u8(vld1q_u8(bytes)), vdupq_n_s8(-1));
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}

inline long enter_kernel(long number, const std::array<long, 6>& arguments) {
  long result = 0;
  asm volatile(
      "ldp x0, x1, [%2]; ldp x2, x3, [%2, 16]; ldp x4, x5, [%2, 32]; mov x8, %1; svc 0; mov %0, x0"
      : "=r"(result)
      : "r"(number), "r"(arguments.data())
      : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
  return result;
}

// They describe the frame of the function that this is inlined into, which must not have returned
// when the watcher unwinds.
__attribute__((always_inline)) inline void capture(protocol::Registers& registers) {
  asm volatile(
      "adr x16, .; mov x17, sp; stp x16, x17, [%0]; stp x19, x20, [%0, 16]; stp x21, x22, [%0, 32];"
      "stp x23, x24, [%0, 48]; stp x25, x26, [%0, 64]; stp x27, x28, [%0, 80]; str x29, [%0, 96]"
      :
      : "r"(&registers)
      : "x16", "x17", "memory");
}

}  // namespace padlens::runtime
