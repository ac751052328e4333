// Each of these looks at its buffers, and then calls the real function with the same arguments.
#include "sinks.h"

#include <algorithm>
#include <bit>
#include <cstdarg>

#include "inspect.h"
#include "mappings.h"
#include "new_programs.h"
#include "real_functions.h"
#include "runtime.h"
#include "shared_mappings.h"
#include "stream_buffers.h"
#include "system_calls.h"

namespace padlens::runtime {
namespace {

// Of two buffers that differ. A word is read only where it cannot cross into another page.
size_t first_difference(const uint8_t* a, const uint8_t* b, size_t size) {
  const bool are_aligned =
      (reinterpret_cast<uintptr_t>(a) | reinterpret_cast<uintptr_t>(b)) % 8 == 0;
  size_t at = 0;
  for (uint64_t left = 0, right = 0; are_aligned && at + 8 <= size; at += 8) {
    std::memcpy(&left, a + at, 8);
    std::memcpy(&right, b + at, 8);
    if (left != right) return at + (std::countr_zero(left ^ right) / 8);
  }
  return std::mismatch(a + at, a + size, b + at).first - a;
}

// Programs count on memcmp to stop at the first difference, so later pages may not be there.
void inspect_past_difference(const Call& call, const uint8_t* bytes, size_t difference,
                             size_t size) {
  constexpr uintptr_t kPage = protocol::kPageSize;
  const auto address = reinterpret_cast<uintptr_t>(bytes);
  const bool is_in_same_page = (address + size - 1) / kPage == (address + difference) / kPage;
  inspect(call, bytes, is_in_same_page || may_read(call, bytes, size) ? size : difference);
}

// Programs call this far more often than any other sink, so all that it calls is inlined.
__attribute__((flatten)) int compare(Call&& call, const void* left, const void* right,
                                     size_t size) {
  const int order = REAL(memcmp)(left, right, size);
  if (shared == nullptr) return order;
  const auto* a = static_cast<const uint8_t*>(left);
  const auto* b = static_cast<const uint8_t*>(right);
  const size_t same = order != 0 ? first_difference(a, b, size) : size;
  // Bytes past the first difference decide nothing, unless that difference may be poison itself.
  const bool may_be_poison = same < size && (a[same] | b[same]) >= 0x80;
  call.use = protocol::Use::kCompared;

  for (const uint8_t* side : {a, b}) {
    if (may_be_poison) {
      inspect_past_difference(call, side, same, size);
    } else {
      inspect(call, side, same);
    }
    ++call.part;
  }
  return order;
}

// Those of libstdc++ and of libc++. A C program may load either long after it has started.
std::array<std::atomic<void*>, 3> library_functions;

template <typename Result, typename... Arguments>
Result call_library(std::atomic<void*>& known, const char* symbol, Arguments... arguments) {
  void* real = known;
  if (real == nullptr) known = real = find_export(symbol);
  return reinterpret_cast<Result (*)(Arguments...)>(real)(arguments...);
}

struct SystemSink {
  long number;
  protocol::Way way;
  unsigned address_place;
  unsigned amount_place;
};

#define PADLENS_ROW(name, number, way, address, amount) \
  SystemSink{number, protocol::Way::way, address, amount},
constexpr std::array kSystemSinks = {PADLENS_SYSTEM_SINKS(PADLENS_ROW)};
#undef PADLENS_ROW

}  // namespace

void forget_library_functions() {
  for (std::atomic<void*>& function : library_functions) function = nullptr;
}

#define CALL(name) (Call{.sink = (name), .caller = PADLENS_CALLER})

// NOLINTBEGIN(bugprone-macro-parentheses)
// Each of these takes up to six arguments, all in general registers, so one wrapper fits them all.
#define SYSTEM_SINK(name, number, way, address, amount)                                            \
  PADLENS_WRAPPER long wrap_##name(long a1, long a2, long a3, long a4, long a5, long a6) {         \
    inspect_arguments(CALL(#name), protocol::Way::way, a##address, a##amount);                     \
    return reinterpret_cast<decltype(&wrap_##name)>(real_function(Real::name))(a1, a2, a3, a4, a5, \
                                                                               a6);                \
  }                                                                                                \
  PADLENS_INTERPOSE(name)
PADLENS_SYSTEM_SINKS(SYSTEM_SINK)

#define FILE_SINK(name)                                                                           \
  PADLENS_WRAPPER size_t wrap_##name(const void* buffer, size_t size, size_t count, FILE* file) { \
    if (size * count == 1) before_putting(#name, PADLENS_CALLER, file, 1);                        \
    inspect(CALL(#name), buffer, size * count);                                                   \
    return REAL(name)(buffer, size, count, file);                                                 \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
FILE_SINK(fwrite)
FILE_SINK(fwrite_unlocked)

#define STREAM_SINK(number, symbol)                                                     \
  PADLENS_WRAPPER void* wrap_##symbol(void* stream, const char* text, long size) {      \
    inspect(CALL("std::ostream::write"), text, std::max(size, 0L));                     \
    return call_library<void*>(library_functions[number], #symbol, stream, text, size); \
  }                                                                                     \
  PADLENS_INTERPOSE(symbol)
STREAM_SINK(0, _ZNSo5writeEPKcl)
STREAM_SINK(1, _ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl)

#define COMPARING_SINK(name)                                                                   \
  PADLENS_WRAPPER int wrap_##name(const void* left, const void* right, size_t size) noexcept { \
    return compare(CALL(#name), left, right, size);                                            \
  }                                                                                            \
  PADLENS_INTERPOSE(name)
COMPARING_SINK(memcmp)
COMPARING_SINK(bcmp)
COMPARING_SINK(__memcmpeq)

// libstdc++'s std::hash of a string or a view calls this.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
PADLENS_WRAPPER size_t wrap__ZSt11_Hash_bytesPKvmm(const void* bytes, size_t size, size_t seed) {
  inspect({.sink = "std::hash", .caller = PADLENS_CALLER, .use = protocol::Use::kHashed}, bytes,
          size);
  return call_library<size_t>(library_functions[2], "_ZSt11_Hash_bytesPKvmm", bytes, size, seed);
}
PADLENS_INTERPOSE(_ZSt11_Hash_bytesPKvmm)

PADLENS_WRAPPER long wrap_syscall(long number, ...) noexcept {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  const auto* sink = std::ranges::find(kSystemSinks, number, &SystemSink::number);
  if (sink != kSystemSinks.end() && number != kNoSystemCall)
    inspect_arguments(CALL("syscall"), sink->way, arguments[sink->address_place - 1],
                      arguments[sink->amount_place - 1]);
  if (number == SYS_msync || number == SYS_munmap)
    inspect_shared_mappings(CALL("syscall"), arguments[0], arguments[1]);

  if (number == SYS_execve || number == SYS_execveat) note_unwatched_program();
  before_mapping_call(number, arguments);
  const long result = with_sandbox_check(number, arguments[0], [&] {
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
  });
  if (number == SYS_mmap) note_mapping(result, arguments[1], arguments[2], arguments[3]);
  return result;
}
PADLENS_INTERPOSE(syscall)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace padlens::runtime
