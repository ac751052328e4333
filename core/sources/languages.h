// The languages that a unit can name, by the rules that their records follow.
#pragma once

#include "model/type.h"

namespace padlens {

// The codes are DWARF's DW_LANG_*, which LLDB uses too.
constexpr Language language_of_code(uint64_t code) {
  switch (code) {
    case 0x01:  // C89
    case 0x02:  // C
    case 0x0c:  // C99
    case 0x1d:  // C11
    case 0x2c:  // C17
    case 0x3e:  // C23
    case 0x10:  // Objective-C
    case 0x15:  // OpenCL
      return Language::kC;
    case 0x04:  // C++
    case 0x19:  // C++03
    case 0x1a:  // C++11
    case 0x21:  // C++14
    case 0x2a:  // C++17
    case 0x2b:  // C++20
    case 0x3a:  // C++23
    case 0x11:  // Objective-C++
    case 0x30:  // HIP
      return Language::kCxx;
    case 0x1c:
      return Language::kRust;
    default:
      return Language::kOther;
  }
}

}  // namespace padlens
