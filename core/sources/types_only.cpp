#include "sources/types_only.h"

namespace padlens {
namespace {

class EmptyFile final : public ObjectFile {
 public:
  EmptyFile(const std::string& path, const Target& target)
      : target_(target), files_{FileVersion(path)} {}

  const Target& target() const override { return target_; }
  const LoadLayout& layout() const override { return layout_; }
  const std::vector<FileVersion>& files_read() const override { return files_; }
  const std::vector<Symbol>& symbols() override { return symbols_; }
  std::string build_id() const override { return {}; }
  bool could_start_with(ByteView /*page*/) const override { return {}; }
  std::vector<std::string> needed_libraries() const override { return {}; }
  std::optional<uint64_t> thread_offset_of(std::string_view /*symbol*/) const override {
    return {};
  }
  ByteView constant_bytes_at(uint64_t /*address*/) const override { return {}; }
  std::vector<Region> loaded_sections() override { return {}; }
  size_t read_initial(uint64_t /*address*/, std::span<uint8_t> /*out*/) override { return {}; }
  size_t read_initial_thread_data(uint64_t /*offset*/, std::span<uint8_t> /*out*/) override {
    return {};
  }

 private:
  const Target& target_;
  std::vector<FileVersion> files_;
  LoadLayout layout_;
  std::vector<Symbol> symbols_;
};

class NoVariables final : public VariableSource {
 public:
  std::vector<Variable> find_globals(const NameQuery& /*query*/,
                                     std::optional<uint64_t> /*pc*/) override {
    return {};
  }
  std::vector<std::string> global_names() override { return {}; }
  std::vector<Variable> globals() override { return {}; }
  std::vector<Variable> thread_locals() override { return {}; }
  std::vector<Variable> locals(const FrameContext& /*context*/,
                               std::string_view /*only*/) override {
    return {};
  }
  std::vector<std::string> locals_yet_to_come(uint64_t /*pc*/) override { return {}; }
  std::vector<FrameSlot> frame_slots(uint64_t /*pc*/, std::optional<FrameRule> /*known*/) override {
    return {};
  }
  std::optional<CompiledFunction> function_at(uint64_t /*pc*/) override { return {}; }
  Signature signature_at(uint64_t /*pc*/) override { return {}; }
  SourceLine line_at(uint64_t /*pc*/) override { return {}; }
  std::vector<SourceCall> calls_at(uint64_t /*pc*/) override { return {}; }
  bool is_compiled_code(uint64_t /*pc*/) override { return {}; }
  std::optional<RecordedCall> call_made_by(const FrameContext& /*caller*/) override { return {}; }
  std::optional<uint64_t> argument_passed_by(const FrameContext& /*caller*/,
                                             unsigned /*register_number*/) override {
    return {};
  }
  std::vector<RecordedCall> tail_calls_of(uint64_t /*pc*/) override { return {}; }
};

class NoCallFrames final : public CallFrames {
 public:
  std::optional<FrameRule> frame_rule(uint64_t /*pc*/) const override { return {}; }
  std::optional<int64_t> saved_register_offset(uint64_t /*pc*/,
                                               unsigned /*number*/) const override {
    return {};
  }
  std::optional<Caller> caller_of(const FrameContext& /*context*/,
                                  unsigned /*register_count*/) const override {
    return {};
  }
};

class TypesOnly final : public DebugInfo {
 public:
  TypesOnly(const std::string& path, const Target& target, std::unique_ptr<TypeSource> types)
      : file_(path, target), types_(std::move(types)) {}

  ObjectFile& file() override { return file_; }
  TypeSource& types() override { return *types_; }
  VariableSource& variables() override { return variables_; }
  const CallFrames& call_frames() override { return call_frames_; }

 private:
  EmptyFile file_;
  std::unique_ptr<TypeSource> types_;
  NoVariables variables_;
  NoCallFrames call_frames_;
};

}  // namespace

std::shared_ptr<DebugInfo> types_only(const std::string& path, const Target& target,
                                      std::unique_ptr<TypeSource> types) {
  return std::make_shared<TypesOnly>(path, target, std::move(types));
}

}  // namespace padlens
