// Every limit above which padlens refuses. docs/limits.md lists them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace padlens::limits {

constexpr unsigned kTypeNesting = 512;
constexpr size_t kMembers = 1'000'000;
constexpr uint64_t kTypeBytes = uint64_t{1} << 56;
constexpr uint64_t kValueBytes = uint64_t{64} << 30;
// Where members that have holes overlap, their masks are combined byte by byte.
constexpr uint64_t kOverlapBytes = uint64_t{4} << 30;
constexpr size_t kFrames = 1'000'000;  // Of one thread.
constexpr unsigned kPathNesting = 256;
// `show` reads no larger heap to find out whether a pointer is dangling.
constexpr uint64_t kCheckedCoreHeap = uint64_t{8} << 30;
constexpr uint64_t kCheckedProcessHeap = uint64_t{512} << 20;
// A census takes the locals of this many frames of a thread, and copies no larger mapping of a
// process to search it for pointers.
constexpr size_t kCensusFrames = 10'000;
constexpr uint64_t kSweptMapping = uint64_t{4} << 30;
constexpr uint64_t kHeapBlocks = 4'000'000'000;
constexpr size_t kRows = 1'000'000;
constexpr size_t kNameLength = 1 << 20;
constexpr uint64_t kMaskBytes = 64 << 10;

}  // namespace padlens::limits
