// What the runtime and the watcher both know of x86-64. Registers go by their DWARF numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace padlens::protocol {

constexpr const char* kTriple = "x86_64-linux-gnu";
constexpr uint16_t kElfMachine = 62;

constexpr unsigned kGeneralRegisters = 16;
// rbx, rbp and r12 to r15: those that survive a call.
constexpr std::array<unsigned, 6> kSavedRegisters = {3, 6, 12, 13, 14, 15};
constexpr unsigned kFramePointer = 6;
constexpr unsigned kStackPointer = 7;
constexpr unsigned kReturnColumn = 16;
// The bits of a return address that are the address.
constexpr uint64_t kAddressMask = UINT64_MAX;

constexpr uint32_t kPushedByCall = 8;
constexpr size_t kRedZone = 128;

constexpr bool kStubsLieInSlotPages = false;
// Stubs lie in an area of the runtime's own image, so that its unwind table covers them. For each
// granule of their code, the address kStubAreaSize further on holds a StubUnwinding.
struct StubUnwinding {
  uint64_t return_address;  // The end of the instruction that the stub stands in for.
  uint64_t stack_distance;  // How far rsp is below where it was before that instruction.
};
constexpr size_t kStubGranule = sizeof(StubUnwinding);

}  // namespace padlens::protocol
