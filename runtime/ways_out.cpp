#include "ways_out.h"

#include <aio.h>
#include <linux/io_uring.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "inspect.h"

namespace padlens::runtime {
namespace {

using protocol::Way;

constexpr size_t kMostParts = 1024;  // The kernel takes no more buffers or messages in one call.
constexpr size_t kDistinctParts = 16;

// The parts of liburing's `struct io_uring` that its inline functions fix.
struct Ring {
  std::array<const unsigned*, 2> kernel_ends;
  const unsigned* mask;
  std::array<void*, 4> others;
  const io_uring_sqe* entries;
  unsigned head;
  unsigned tail;
  std::array<uint8_t, 120> rest_of_queues;
  unsigned flags;
};

struct Stream {
  const void* input;
  uint32_t size;
};

struct ZstdInput {
  const uint8_t* start;
  size_t size;
  size_t position;
};

// Null unless `count` of them can be read.
template <typename Item>
const Item* readable(const Call& call, uint64_t address, size_t count = 1) {
  const auto* items = __builtin_bit_cast(const Item*, address);
  return may_read(call, items, count * sizeof(Item)) ? items : nullptr;
}

void inspect_vector(Call call, uint64_t address, size_t count) {
  const auto* parts = count <= kMostParts ? readable<iovec>(call, address, count) : nullptr;
  for (size_t i = 0; parts != nullptr && i < count; ++i) {
    call.part = i % kDistinctParts;
    inspect_if_readable(call, parts[i].iov_base, parts[i].iov_len);
  }
}

void inspect_message(Call call, uint64_t address) {
  const auto* message = readable<msghdr>(call, address);
  if (message == nullptr) return;
  inspect_vector(call, reinterpret_cast<uint64_t>(message->msg_iov), message->msg_iovlen);
  call.part = kDistinctParts;
  if (message->msg_controllen != 0)
    inspect_if_readable(call, message->msg_control, message->msg_controllen);
}

// A request's number tells the size and the direction of its argument, except in the oldest ones.
void inspect_ioctl(Call call, const void* argument, uint32_t request) {
  if (request == TIOCSWINSZ) return inspect_if_readable(call, argument, sizeof(winsize));
  if ((_IOC_DIR(request) & _IOC_WRITE) == 0) return;
  if ((_IOC_DIR(request) & _IOC_READ) != 0) call.use = protocol::Use::kPartlyRead;
  inspect_if_readable(call, argument, _IOC_SIZE(request));
}

void inspect_request(const Call& call, const aiocb* request) {
  inspect_if_readable(call, const_cast<const void*>(request->aio_buf), request->aio_nbytes);
}

void inspect_requests(const Call& call, uint64_t address, size_t count) {
  const auto* list = readable<uint64_t>(call, address, count);
  for (size_t i = 0; list != nullptr && i < count; ++i) {
    const auto* request = readable<aiocb>(call, list[i]);
    if (request != nullptr && request->aio_lio_opcode == LIO_WRITE) inspect_request(call, request);
  }
}

// The entries that have been filled since the last submission.
void inspect_ring(const Call& call, const Ring& ring) {
  const unsigned shift = (ring.flags & IORING_SETUP_SQE128) != 0 ? 1 : 0;
  if (!may_read(call, ring.mask, sizeof *ring.mask) || ring.tail - ring.head - 1 > *ring.mask)
    return;
  for (unsigned index = ring.head; index != ring.tail; ++index) {
    const io_uring_sqe* entry = ring.entries + ((index & *ring.mask) << shift);
    if (!may_read(call, entry, sizeof *entry)) return;
    switch (entry->opcode) {
      case IORING_OP_WRITE:
      case IORING_OP_WRITE_FIXED:
      case IORING_OP_SEND:
      case IORING_OP_SEND_ZC:
        inspect_arguments(call, Way::kBuffer, entry->addr, entry->len);
        break;
      case IORING_OP_WRITEV:
        inspect_vector(call, entry->addr, entry->len);
        break;
      case IORING_OP_SENDMSG:
      case IORING_OP_SENDMSG_ZC:
        inspect_message(call, entry->addr);
        break;
      default:
        break;
    }
  }
}

}  // namespace

void inspect_arguments(Call call, Way way, uint64_t address, uint64_t amount) {
  const auto* buffer = __builtin_bit_cast(const void*, address);
  // The amount may be an int, with anything in the upper half of its register. Linux moves no more
  // than 2 GiB in one call.
  const auto count = static_cast<uint32_t>(amount);
  switch (way) {
    case Way::kBuffer:
      return inspect_if_readable(call, buffer, count);
    case Way::kVector:
      return inspect_vector(call, address, count);
    case Way::kMessage:
      return inspect_message(call, address);
    case Way::kMessages:
      for (size_t i = 0; i < std::min<size_t>(count, kMostParts); ++i)
        inspect_message(call, address + (i * sizeof(mmsghdr)));
      return;
    case Way::kQueueMessage:
      return inspect_if_readable(call, buffer, sizeof(long) + count);
    case Way::kIoctl:
      return inspect_ioctl(call, buffer, count);
    case Way::kAsyncRequest:
      if (const auto* request = readable<aiocb>(call, address)) inspect_request(call, request);
      return;
    case Way::kAsyncRequests:
      return inspect_requests(call, address, count);
    case Way::kStream:
      if (const auto* stream = readable<Stream>(call, address))
        inspect_if_readable(call, stream->input, stream->size);
      return;
    case Way::kZstdInput:
      if (const auto* input = readable<ZstdInput>(call, address))
        inspect_if_readable(call, input->start + input->position, input->size - input->position);
      return;
    case Way::kRing:
      if (const auto* ring = readable<Ring>(call, address)) inspect_ring(call, *ring);
      return;
  }
}

}  // namespace padlens::runtime
