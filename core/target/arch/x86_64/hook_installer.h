// Puts one module's hooks into one process. It changes no code until the stubs and their slots are
// in place.
#pragma once

#include "target/arch/x86_64/jump_slots.h"
#include "target/arch/x86_64/stub_writer.h"

namespace padlens {

// Has the process map these pages, and returns the ranges that it could not.
using MapPages = std::function<std::vector<AddressRange>(std::span<const AddressRange>)>;

// Puts back the file's bytes where a jump was written. Returns false if a debugger has a breakpoint
// on a byte that the jump changed, since it would later restore the jump's.
bool remove_jump(const FileDescriptor& memory, uint64_t address, ByteView original);

class HookInstaller {
 public:
  HookInstaller(const Poison& poison, const protocol::ModulesLoaded& process,
                const FileDescriptor& memory, std::span<const Region> regions);

  // Returns null if the instruction cannot take a jump. The result lasts until the next call.
  // `context.code` runs on past the function, as a jump may borrow bytes from there.
  const Jump* add(const Hook& hook, const StubContext& context);
  // Returns the functions that lost a hook after all.
  std::vector<uint64_t> install(const MapPages& map_pages);
  protocol::StubUsage usage() const;

 private:
  struct Pending {
    uint64_t function;
    Jump jump;
    uint64_t stub;
  };

  const protocol::ModulesLoaded& process_;
  const FileDescriptor& memory_;
  JumpSlots slots_;
  StubWriter stubs_;
  std::vector<Pending> pending_;
};

}  // namespace padlens
