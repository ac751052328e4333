// What the runtime and the watcher both know of AArch64. Registers go by their DWARF numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace padlens::protocol {

constexpr const char* kTriple = "aarch64-linux-gnu";
constexpr uint16_t kElfMachine = 183;

constexpr unsigned kGeneralRegisters = 32;
// Those that survive a call.
constexpr std::array<unsigned, 11> kSavedRegisters = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
constexpr unsigned kFramePointer = 29;
constexpr unsigned kStackPointer = 31;
constexpr unsigned kReturnColumn = 30;
// The bits of a return address that are the address. The others may hold its signature.
constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

constexpr uint32_t kPushedByCall = 0;
constexpr size_t kRedZone = 0;

// A branch reaches only 128 MiB, so stubs lie near their module.
constexpr bool kStubsLieInSlotPages = true;

}  // namespace padlens::protocol
