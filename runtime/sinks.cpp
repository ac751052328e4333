// The functions through which bytes leave a program, and those through which it starts another.
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime.h"

#define CALL(name) \
  padlens::runtime::Call{name, static_cast<const uint64_t*>(__builtin_frame_address(0)) + 1}
#define REAL(name)                               \
  ([] {                                          \
    static decltype(&(name)) known;              \
    return padlens::runtime::next(known, #name); \
  }())

namespace padlens::runtime {
namespace {

// Hands `send` the vector, or a copy of it in which scrubbed parts stand for the originals.
template <typename Send>
ssize_t with_parts(Call call, const iovec* parts, size_t count, const Send& send, size_t from = 0,
                   iovec* copy = nullptr) {
  constexpr size_t kMostParts = 1024;
  constexpr unsigned kDistinctParts = 16;
  if (from == 0 && (count > kMostParts || !is_readable(parts, count * sizeof *parts)))
    return send(parts);
  for (size_t i = from; i < count; ++i) {
    call.part = i % kDistinctParts;
    const Outgoing part(call, parts[i].iov_base, parts[i].iov_len);
    if (!part.is_scrubbed()) continue;
    if (copy == nullptr)
      copy = std::copy_n(parts, count, static_cast<iovec*>(alloca(count * sizeof *parts))) - count;
    copy[i].iov_base = const_cast<void*>(part.data());
    return with_parts(call, parts, count, send, i + 1, copy);
  }
  return send(copy != nullptr ? copy : parts);
}

ssize_t send_message(const Call& call, int fd, const msghdr* message, int flags) {
  if (!is_readable(message, sizeof *message)) return REAL(sendmsg)(fd, message, flags);
  return with_parts(call, message->msg_iov, message->msg_iovlen, [&](const iovec* parts) {
    msghdr copy = *message;
    copy.msg_iov = const_cast<iovec*>(parts);
    return REAL(sendmsg)(fd, &copy, flags);
  });
}

// Scrubs message `index` and those after it, and then sends them all.
int send_messages(const Call& call, int fd, mmsghdr* messages, unsigned count, int flags,
                  unsigned index) {
  constexpr unsigned kInspected = 16;
  if (index >= std::min(count, kInspected)) return REAL(sendmmsg)(fd, messages, count, flags);
  msghdr& message = messages[index].msg_hdr;
  iovec* original = message.msg_iov;
  return static_cast<int>(with_parts(call, original, message.msg_iovlen, [&](const iovec* parts) {
    message.msg_iov = const_cast<iovec*>(parts);
    const int sent = send_messages(call, fd, messages, count, flags, index + 1);
    message.msg_iov = original;
    return sent;
  }));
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

// Bytes past the first difference decide nothing, unless that difference may be poison itself.
int compare(Call&& call, const void* left, const void* right, size_t size) {
  static int (*real)(const void*, const void*, size_t);
  const int order = next(real, "memcmp")(left, right, size);
  if (shared == nullptr) return order;
  const auto* a = static_cast<const uint8_t*>(left);
  const auto* b = static_cast<const uint8_t*>(right);
  size_t seen = size;
  if (order != 0) {
    seen = first_difference(a, b, size);
  }
  call.bytes_read = std::min(seen + 1, size);
  if (seen < size && (a[seen] | b[seen]) >= 0x80) seen = size;
  const Outgoing first(call, a, seen);
  call.part = 1;
  const Outgoing second(call, b, seen);
  return seen == size && (first.is_scrubbed() || second.is_scrubbed())
             ? real(first.data(), second.data(), size)
             : order;
}

void* write_to_stream(const Call& call, void*& real, const char* symbol, const char* library,
                      void* stream, const char* text, long size) {
  // A C program may have loaded the C++ library where RTLD_NEXT does not look.
  if (real == nullptr) real = dlsym(RTLD_NEXT, symbol);
  if (real == nullptr) real = dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), symbol);
  const Outgoing out(call, text, std::max(size, 0L));
  return reinterpret_cast<void* (*)(void*, const void*, long)>(real)(stream, out.data(), size);
}

void note_new_program() {
  if (shared != nullptr) tally(shared->programs_started);
}

}  // namespace
}  // namespace padlens::runtime

using padlens::runtime::Outgoing;
using padlens::runtime::with_parts;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#define BUFFER_SINK(name, parameters, ...)                              \
  PADLENS_EXPORT ssize_t name parameters {                              \
    const Outgoing out(CALL(#name), buffer, size);                      \
    return REAL(name)(fd, out.data(), size __VA_OPT__(, ) __VA_ARGS__); \
  }
BUFFER_SINK(write, (int fd, const void* buffer, size_t size))
BUFFER_SINK(pwrite, (int fd, const void* buffer, size_t size, off_t at), at)
BUFFER_SINK(pwrite64, (int fd, const void* buffer, size_t size, off_t at), at)
BUFFER_SINK(send, (int fd, const void* buffer, size_t size, int flags), flags)
BUFFER_SINK(sendto,
            (int fd, const void* buffer, size_t size, int flags, const sockaddr* to,
             socklen_t length),
            flags, to, length)

#define VECTOR_SINK(name, parameters, ...)                                  \
  PADLENS_EXPORT ssize_t name parameters {                                  \
    return with_parts(CALL(#name), vector, count, [&](const iovec* parts) { \
      return REAL(name)(fd, parts, count __VA_OPT__(, ) __VA_ARGS__);       \
    });                                                                     \
  }
VECTOR_SINK(writev, (int fd, const iovec* vector, int count))
VECTOR_SINK(pwritev, (int fd, const iovec* vector, int count, off_t at), at)
VECTOR_SINK(pwritev64, (int fd, const iovec* vector, int count, off_t at), at)
VECTOR_SINK(pwritev2, (int fd, const iovec* vector, int count, off_t at, int flags), at, flags)
VECTOR_SINK(pwritev64v2, (int fd, const iovec* vector, int count, off_t at, int flags), at, flags)

#define FILE_SINK(name)                                                                    \
  PADLENS_EXPORT size_t(name)(const void* buffer, size_t size, size_t count, FILE* file) { \
    static size_t (*real)(const void*, size_t, size_t, FILE*);                             \
    const Outgoing out(CALL(#name), buffer, size* count);                                  \
    return padlens::runtime::next(real, #name)(out.data(), size, count, file);             \
  }
FILE_SINK(fwrite)
FILE_SINK(fwrite_unlocked)

#define COMPARING_SINK(name)                                                           \
  PADLENS_EXPORT int name(const void* left, const void* right, size_t size) noexcept { \
    return padlens::runtime::compare(CALL(#name), left, right, size);                  \
  }
COMPARING_SINK(memcmp)
COMPARING_SINK(bcmp)
COMPARING_SINK(__memcmpeq)

#define STREAM_SINK(symbol, library)                                                              \
  PADLENS_EXPORT void* symbol(void* stream, const char* text, long size) {                        \
    static void* real;                                                                            \
    return padlens::runtime::write_to_stream(CALL("std::ostream::write"), real, #symbol, library, \
                                             stream, text, size);                                 \
  }
STREAM_SINK(_ZNSo5writeEPKcl, "libstdc++.so.6")
STREAM_SINK(_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl, "libc++.so.1")

PADLENS_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return padlens::runtime::send_message(CALL("sendmsg"), fd, message, flags);
}

PADLENS_EXPORT int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  const bool readable = padlens::runtime::is_readable(messages, count * sizeof *messages);
  return padlens::runtime::send_messages(CALL("sendmmsg"), fd, messages, count, flags,
                                         readable ? 0 : count);
}

PADLENS_EXPORT long syscall(long number, ...) noexcept {
  va_list list;
  va_start(list, number);
  std::array<void*, 6> arguments{};
  for (void*& argument : arguments) argument = va_arg(list, void*);
  va_end(list);
  Outgoing out;
  if (number == SYS_write || number == SYS_pwrite64 || number == SYS_sendto) {
    out.inspect(CALL("syscall"), arguments[1], reinterpret_cast<size_t>(arguments[2]));
    arguments[1] = const_cast<void*>(out.data());
  }
  return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
}

// These only count the call. They jump on with the arguments untouched, however many there are.
extern "C" __attribute__((used)) void* padlens_before_new_program(const char* name) {
  padlens::runtime::note_new_program();
  return dlsym(RTLD_NEXT, name);
}

// It cannot be given a copy that is freed later, so its own buffer is scrubbed.
extern "C" __attribute__((used)) void padlens_at_named_sink(void* const* arguments,
                                                            const uint64_t* return_slot) {
  const auto code = static_cast<uint32_t>(return_slot[-1]);
  void* buffer = arguments[code >> 4 & 15];
  const auto size = static_cast<uint32_t>(reinterpret_cast<size_t>(arguments[code & 15]));
  const Outgoing out({"", return_slot, 0, code >> 8}, buffer, size);
  if (out.is_scrubbed()) std::memcpy(buffer, out.data(), size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)

// A named sink's stub pushes a code and calls padlens_named_sink_entry. Its frame is described as
// if the sink's caller had called it, since the stub has no unwind information.
asm(R"(
  .macro save_arguments
  .irp register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  .endm
  .macro restore_arguments
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  .endm

  .pushsection .text
  .globl padlens_named_sink_entry
  .hidden padlens_named_sink_entry
padlens_named_sink_entry:
  .cfi_startproc
  .cfi_def_cfa_offset 24
  save_arguments
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  sub $512, %rsp
  and $-16, %rsp
  fxsave (%rsp)
  lea 8(%rbp), %rdi
  lea 96(%rbp), %rsi
  call padlens_at_named_sink
  fxrstor (%rsp)
  leave
  .cfi_def_cfa rsp, 96
  .cfi_restore rbp
  restore_arguments
  ret
  .cfi_endproc

  .irp name, execve, execv, execvp, execvpe, execl, execlp, execle, fexecve, posix_spawn, posix_spawnp, system, popen
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  save_arguments
  lea 1f(%rip), %rdi
  call padlens_before_new_program
  mov %rax, 56(%rsp)
  restore_arguments
  jmp *%r11
  .cfi_endproc
1: .asciz "\name"
  .endr
  .popsection
)");
