// Puts one module's hooks into one process. It changes no code until the stubs and their slots are
// in place.
#pragma once

#include "target/arch/x86_64/jump_slots.h"
#include "target/arch/x86_64/stub_writer.h"

namespace padlens::x86_64 {

// Whether this code differs from the file's by more than a debugger's breakpoints.
bool has_jump(ByteView live, ByteView original);
// Puts back the file's bytes where a jump was written. Returns false if a debugger has a breakpoint
// on a byte that the jump changed, since it would later restore the jump's.
bool remove_jump(PatchedProcess& process, uint64_t address, ByteView original);

class HookInstaller {
 public:
  HookInstaller(const Poison& poison, const protocol::ModulesLoaded& facts,
                PatchedProcess& process);

  // Returns whether the hooks cover every path.
  bool add_frame(const FunctionCode& code, const FrameSurvey& survey, const StubContext& context);
  HookedPaths add_sink(const FunctionCode& code, const FrameSurvey& survey,
                       const StubContext& context, SinkArguments arguments, bool is_in_debugger);
  InstalledHooks install();

 private:
  struct Pending {
    uint64_t function;
    Jump jump;
    uint64_t stub;
  };

  // Returns false if the instruction cannot take a jump.
  bool add(const Hook& hook, const StubContext& context);

  const protocol::ModulesLoaded& facts_;
  PatchedProcess& process_;
  JumpSlots slots_;
  StubWriter stubs_;
  std::vector<Pending> pending_;
};

}  // namespace padlens::x86_64
