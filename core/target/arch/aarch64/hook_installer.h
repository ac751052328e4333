// Puts one module's hooks into one process. A hook replaces one instruction by a branch to a stub,
// so the stubs get pages within a branch's reach. No code changes until they are in place.
#pragma once

#include "target/arch/aarch64/stub_writer.h"

namespace padlens::aarch64 {

// Whether this code differs from the file's by more than a debugger's breakpoint.
bool has_jump(ByteView live, ByteView original);
// Puts back the file's instruction. Returns false if a debugger has a breakpoint there, since it
// may later restore the branch.
bool remove_jump(PatchedProcess& process, uint64_t address, ByteView original);

class HookInstaller {
 public:
  HookInstaller(const Poison& /*poison*/, const protocol::ModulesLoaded& facts,
                PatchedProcess& process)
      : facts_(facts), process_(process), stubs_(facts) {}

  // Returns whether the hooks cover every path.
  bool add_frame(const FunctionCode& code, const FrameSurvey& survey, const StubContext& context);
  HookedPaths add_sink(const FunctionCode& code, const FrameSurvey& survey,
                       const StubContext& context, SinkArguments arguments, bool is_in_debugger);
  InstalledHooks install();

 private:
  bool can_take_hook(const StubContext& context, uint32_t offset) const;
  std::optional<AddressRange> find_room(uint64_t size) const;

  const protocol::ModulesLoaded& facts_;
  PatchedProcess& process_;
  StubWriter stubs_;
};

}  // namespace padlens::aarch64
