// What the runtime cannot say in C++, for x86-64.
#pragma once

#include <emmintrin.h>

#include "protocol.h"

// The whole code of a function that only hands over to another.
#define PADLENS_JUMP_TO "jmp "
// The caller's, as it was at the call. The frame pointer leads to its own and the return address.
#define PADLENS_STACK_POINTER_AT_CALL (static_cast<uint64_t*>(__builtin_frame_address(0)) + 2)

namespace padlens::runtime {

// A bit for each of sixteen bytes that is less than -1, as a signed number.
inline uint64_t below_minus_one(const uint8_t* bytes) {
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  return _mm_movemask_epi8(_mm_cmplt_epi8(block, _mm_set1_epi8(-1)));
}

inline long enter_kernel(long number, const std::array<long, 6>& arguments) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "g"(arguments[3]),
                 "g"(arguments[4]), "g"(arguments[5])
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

// They describe the frame of the function that this is inlined into, which must not have returned
// when the watcher unwinds.
__attribute__((always_inline)) inline void capture(protocol::Registers& registers) {
  static_assert(protocol::kSavedRegisters == std::array<unsigned, 6>{3, 6, 12, 13, 14, 15});
  asm volatile(
      "lea 0(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbx, 16(%0);"
      "mov %%rbp, 24(%0); mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0);"
      "mov %%r15, 56(%0)"
      :
      : "c"(&registers)
      : "rax", "memory");
}

}  // namespace padlens::runtime
