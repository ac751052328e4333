// What the hooks of every processor have in common. native.h lists what each must offer.
//
// A depth is a distance in bytes below a frame's top: the canonical frame address, which is the
// stack pointer before the call.
#pragma once

#include <functional>
#include <vector>

#include "model/address_range.h"
#include "sources/call_frames.h"
#include "target/arch/poison.h"

namespace padlens {

struct CodePiece {
  uint64_t address = 0;
  ByteView bytes;
};

struct FunctionCode {
  CodePiece main;
  // What the compiler moved out of line. These share the frame, and may jump back.
  std::vector<CodePiece> cold_parts;
  std::function<std::optional<FrameRule>(uint64_t)> frame_rule_at;
  std::function<bool(uint64_t)> is_function_start;
};

// Aligning the stack pointer leaves a gap of unknown size. Depths below it are counted as if there
// were none.
struct Realignment {
  uint64_t alignment = 0;
  int64_t depth_before = 0;
  // Less than that if the function then copies its return address, and saves its frame pointer
  // under the copy.
  int64_t depth_after = 0;

  // The address that those depths count from.
  uint64_t top_of_frame(uint64_t cfa) const {
    return ((cfa - depth_before) & -alignment) + depth_after;
  }
};

// What a function's code says of its frame.
struct FrameFacts {
  // How much of alloca and of variable-length arrays gets poison, at least.
  static constexpr int64_t kRoomToGrow = 2048;

  bool is_decoded = false;
  // The greatest depth that gets poison. Zero if the function has no locals or cannot be decoded.
  int64_t frame_size = 0;
  int64_t fixed_size = 0;  // The same, without the room for alloca.
  bool makes_room = false;
  // It makes room in a way, or in a cold part, that no hook is made for.
  bool has_unproved_allocation = false;
  // It takes a local's address, or copies a block of its frame, as for an argument.
  bool passes_locals_on = false;
  // It may copy a local word by word, as unoptimised code does.
  bool may_copy_locals = false;
  // The depth above a pushed word that may be room for a local, or may save a register. The word
  // gets poison only if this stays set.
  std::optional<int64_t> pushed_word;
  std::optional<Realignment> realignment;
  // Of the stack pointer in the function's body, where debug info may count from it.
  std::optional<int64_t> stack_depth;

  void set_size(int64_t fixed, bool grows) {
    constexpr auto kCap = static_cast<int64_t>(protocol::kFramePoisonCap);
    fixed_size = std::min(fixed, kCap);
    frame_size = std::min(fixed_size + (grows ? kRoomToGrow : 0), kCap);
  }
};

// What the stubs of one function need, in one process.
struct StubContext {
  uint64_t function = 0;  // Its address in the process.
  ByteView code;          // It runs on past the function's end.
  FramePoison frame;
  protocol::NamedSinkFacts sink{};
};

// The places of a named sink's arguments, from 1.
struct SinkArguments {
  unsigned buffer = 0;
  unsigned length = 0;
};

// How many of the paths through a function have their hook.
enum class HookedPaths : uint8_t { kNone, kSome, kAll };

// The change to a function's code that leads to a stub.
struct Jump {
  uint64_t address = 0;
  std::vector<uint8_t> bytes;
  // The addresses that it needs in pages that were mapped for it.
  std::vector<uint64_t> slots;
};

struct InstalledHooks {
  std::vector<Jump> jumps;
  // The addresses of the functions that lost a hook after all.
  std::vector<uint64_t> failed_functions;
  protocol::StubUsage usage{};  // Of the whole process, with these.
  // The content of an ELF file that describes the stubs to a debugger, if they lie in no module.
  std::string stub_file;
};

// The gaps between sorted regions, in which pages for hooks may lie.
inline std::vector<AddressRange> free_ranges(std::span<const Region> regions) {
  constexpr uint64_t kLowestAddress = 64 << 10;
  std::vector<AddressRange> gaps;
  for (uint64_t floor = kLowestAddress; const Region& region : regions) {
    // The gap under the main stack is for the stack to grow into.
    if (region.name == "[stack]") break;
    if (region.range.begin > floor) gaps.push_back({floor, region.range.begin});
    floor = std::max(floor, region.range.end);
  }
  return gaps;
}

// A process that waits while its code is changed.
class PatchedProcess {
 public:
  virtual ~PatchedProcess() = default;

  virtual std::span<const Region> regions() const = 0;  // Sorted.
  virtual std::vector<uint8_t> read(uint64_t address, size_t size) const = 0;
  virtual bool write(uint64_t address, std::span<const std::byte> bytes) = 0;
  // Maps pages that go when the module at `owner` does. Returns the ranges that it could not.
  virtual std::vector<AddressRange> map(std::span<const AddressRange> ranges, uint64_t owner) = 0;
};

}  // namespace padlens
