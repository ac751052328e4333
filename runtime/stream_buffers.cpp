#include "stream_buffers.h"

#include "inspect.h"
#include "real_functions.h"
#include "runtime.h"

namespace padlens::runtime {
namespace {

// Until then, a buffer holds only what fwrite has shown already, or text.
std::atomic<bool> has_put_bytes;

// Another thread may be writing, so each pointer is read once and checked.
void inspect_pending(const char* sink, const Caller& caller, FILE* file) {
  if (!has_put_bytes.load(std::memory_order_relaxed) || file == nullptr || file->_mode > 0) return;
  const char* start = std::atomic_ref(file->_IO_write_base).load(std::memory_order_relaxed);
  const char* end = std::atomic_ref(file->_IO_write_ptr).load(std::memory_order_relaxed);
  if (start >= file->_IO_buf_base && start < end && end <= file->_IO_buf_end)
    inspect_if_readable({.sink = sink, .caller = caller, .use = protocol::Use::kGathered}, start,
                        end - start);
}

__attribute__((destructor)) void before_last_flush() {
  inspect_pending("exit", PADLENS_CALLER, stdout);
}

}  // namespace

void before_putting(const char* sink, const Caller& caller, FILE* file, size_t count) {
  if (!has_put_bytes.load(std::memory_order_relaxed)) has_put_bytes = true;
  if (static_cast<size_t>(file->_IO_buf_end - file->_IO_write_ptr) < count) [[unlikely]]
    inspect_pending(sink, caller, file);
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier,
// readability-identifier-naming)
#define PUTTING(name)                                     \
  PADLENS_WRAPPER int wrap_##name(int byte, FILE* file) { \
    before_putting("putc", PADLENS_CALLER, file, 1);      \
    return REAL(name)(byte, file);                        \
  }                                                       \
  PADLENS_INTERPOSE(name)
PUTTING(putc)
PUTTING(fputc)
PUTTING(putc_unlocked)
PUTTING(fputc_unlocked)

#define FLUSHING(name)                            \
  PADLENS_WRAPPER int wrap_##name(FILE* file) {   \
    inspect_pending(#name, PADLENS_CALLER, file); \
    return REAL(name)(file);                      \
  }                                               \
  PADLENS_INTERPOSE(name)
FLUSHING(fflush)
FLUSHING(fclose)

// An inlined putc_unlocked calls this when the buffer has no room.
PADLENS_WRAPPER int wrap___overflow(FILE* file, int byte) {
  before_putting("putc", PADLENS_CALLER, file, 1);
  return REAL(__overflow)(file, byte);
}
PADLENS_INTERPOSE(__overflow)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier,
// readability-identifier-naming)

}  // namespace padlens::runtime
