// The VariableSource for DWARF.
#pragma once

#include "sources/call_frames.h"
#include "sources/dwarf/code_index.h"
#include "sources/dwarf/location.h"
#include "sources/dwarf/type_finder.h"

namespace padlens {

class VariableReader final : public VariableSource {
 public:
  VariableReader(const ObjectFile& file, const CallFrames& call_frames, const Units& units,
                 CodeIndex& code, TypeReader& types, TypeFinder& finder)
      : file_(file),
        call_frames_(call_frames),
        units_(units),
        code_(code),
        types_(types),
        finder_(finder) {}

  std::vector<Variable> find_globals(const NameQuery& query, std::optional<uint64_t> pc) override;
  std::vector<std::string> global_names() override { return finder_.names(true); }
  std::vector<Variable> globals() override { return all_with(&Variable::address); }
  std::vector<Variable> thread_locals() override;
  std::vector<Variable> locals(const FrameContext& context, std::string_view only) override;
  std::vector<std::string> locals_yet_to_come(uint64_t pc) override;
  std::vector<FrameSlot> frame_slots(uint64_t pc, std::optional<FrameRule> known) override;
  std::optional<CompiledFunction> function_at(uint64_t pc) override;
  Signature signature_at(uint64_t pc) override;
  SourceLine line_at(uint64_t pc) override;
  std::vector<SourceCall> calls_at(uint64_t pc) override;
  bool is_compiled_code(uint64_t pc) override;
  std::optional<RecordedCall> call_made_by(const FrameContext& caller) override;
  std::optional<uint64_t> argument_passed_by(const FrameContext& caller,
                                             unsigned register_number) override;
  std::vector<RecordedCall> tail_calls_of(uint64_t pc) override;

 private:
  Variable global(Dwarf_Die die);
  // The variables that have this kind of place with no frame to go by.
  std::vector<Variable> all_with(std::optional<uint64_t> Variable::* place);
  ExpressionContext inside(Dwarf_Die& function, const FrameContext& frame) const;
  std::optional<uint64_t> thread_offset_by_symbol(Dwarf_Die& die);
  void locate_static(Dwarf_Die& die, Variable& variable) const;

  const ObjectFile& file_;
  const CallFrames& call_frames_;
  const Units& units_;
  CodeIndex& code_;
  TypeReader& types_;
  TypeFinder& finder_;
};

}  // namespace padlens
