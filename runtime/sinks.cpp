// Each of these looks at its buffers, and then calls the real function with the same arguments.
#include "sinks.h"

#include <algorithm>
#include <bit>
#include <cstdarg>

#include "inspect.h"
#include "mappings.h"
#include "real_functions.h"
#include "runtime.h"
#include "system_calls.h"

namespace padlens::runtime {
namespace {

// `frame` is the frame pointer of a sink: it leads to its caller's, and the return address follows.
Call call_of(const char* sink, const void* frame) {
  const auto* words = static_cast<const uint64_t*>(frame);
  return {.sink = sink,
          .return_address = words[1],
          .stack_pointer = reinterpret_cast<uint64_t>(words + 2),
          .frame_pointer = words[0]};
}

void inspect_vector(Call call, const iovec* parts, size_t count) {
  constexpr size_t kMostParts = 1024;  // The kernel refuses more.
  constexpr size_t kDistinctParts = 16;
  if (count > kMostParts || !may_read(call, parts, count * sizeof *parts)) return;
  for (size_t i = 0; i < count; ++i) {
    call.part = i % kDistinctParts;
    inspect_if_readable(call, parts[i].iov_base, parts[i].iov_len);
  }
}

void inspect_message(const Call& call, const msghdr* message) {
  if (may_read(call, message, sizeof *message))
    inspect_vector(call, message->msg_iov, message->msg_iovlen);
}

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
  call.is_comparison = true;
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
std::array<std::atomic<void*>, 2> stream_functions;

void* write_to_stream(std::atomic<void*>& known, const char* symbol, void* stream, const char* text,
                      long size) {
  void* real = known;
  if (real == nullptr) known = real = find_export(symbol);
  return reinterpret_cast<void* (*)(void*, const char*, long)>(real)(stream, text, size);
}

}  // namespace

void forget_stream_functions() {
  for (std::atomic<void*>& function : stream_functions) function = nullptr;
}

#define CALL(name) call_of(name, __builtin_frame_address(0))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BUFFER_SINK(name, parameters, ...)                          \
  PADLENS_WRAPPER ssize_t wrap_##name parameters {                  \
    inspect_if_readable(CALL(#name), buffer, size);                 \
    return REAL(name)(fd, buffer, size __VA_OPT__(, ) __VA_ARGS__); \
  }                                                                 \
  PADLENS_INTERPOSE(name)
BUFFER_SINK(write, (int fd, const void* buffer, size_t size))
BUFFER_SINK(pwrite, (int fd, const void* buffer, size_t size, off_t at), at)
BUFFER_SINK(pwrite64, (int fd, const void* buffer, size_t size, off_t at), at)
BUFFER_SINK(send, (int fd, const void* buffer, size_t size, int flags), flags)
BUFFER_SINK(sendto,
            (int fd, const void* buffer, size_t size, int flags, const sockaddr* to,
             socklen_t length),
            flags, to, length)

#define VECTOR_SINK(name, parameters, ...)                          \
  PADLENS_WRAPPER ssize_t wrap_##name parameters {                  \
    inspect_vector(CALL(#name), parts, count);                      \
    return REAL(name)(fd, parts, count __VA_OPT__(, ) __VA_ARGS__); \
  }                                                                 \
  PADLENS_INTERPOSE(name)
VECTOR_SINK(writev, (int fd, const iovec* parts, int count))
VECTOR_SINK(pwritev, (int fd, const iovec* parts, int count, off_t at), at)
VECTOR_SINK(pwritev64, (int fd, const iovec* parts, int count, off_t at), at)
VECTOR_SINK(pwritev2, (int fd, const iovec* parts, int count, off_t at, int flags), at, flags)
VECTOR_SINK(pwritev64v2, (int fd, const iovec* parts, int count, off_t at, int flags), at, flags)

#define FILE_SINK(name)                                                                           \
  PADLENS_WRAPPER size_t wrap_##name(const void* buffer, size_t size, size_t count, FILE* file) { \
    inspect(CALL(#name), buffer, size * count);                                                   \
    return REAL(name)(buffer, size, count, file);                                                 \
  }                                                                                               \
  PADLENS_INTERPOSE(name)
FILE_SINK(fwrite)
FILE_SINK(fwrite_unlocked)

#define STREAM_SINK(number, symbol)                                                \
  PADLENS_WRAPPER void* wrap_##symbol(void* stream, const char* text, long size) { \
    inspect(CALL("std::ostream::write"), text, std::max(size, 0L));                \
    return write_to_stream(stream_functions[number], #symbol, stream, text, size); \
  }                                                                                \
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

PADLENS_WRAPPER ssize_t wrap_sendmsg(int fd, const msghdr* message, int flags) {
  inspect_message(CALL("sendmsg"), message);
  return REAL(sendmsg)(fd, message, flags);
}
PADLENS_INTERPOSE(sendmsg)

PADLENS_WRAPPER int wrap_sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  constexpr unsigned kMostMessages = 1024;  // The kernel sends no more.
  for (unsigned i = 0; i < std::min(count, kMostMessages); ++i)
    inspect_message(CALL("sendmmsg"), &messages[i].msg_hdr);
  return REAL(sendmmsg)(fd, messages, count, flags);
}
PADLENS_INTERPOSE(sendmmsg)

PADLENS_WRAPPER long wrap_syscall(long number, ...) noexcept {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  if (number == SYS_write || number == SYS_pwrite64 || number == SYS_sendto)
    inspect_if_readable(CALL("syscall"), __builtin_bit_cast(void*, arguments[1]), arguments[2]);
  before_mapping_call(number, arguments);
  return with_sandbox_check(number, arguments[0], [&] {
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
  });
}
PADLENS_INTERPOSE(syscall)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace padlens::runtime
