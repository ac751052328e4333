#include "target/host_memory.h"

#include "target/process_source.h"
#include "target/snapshot.h"

namespace padlens {
namespace {

class DebuggerMemory final : public MemorySource {
 public:
  explicit DebuggerMemory(Host& host) : host_(host), is_readable_(host.process().is_readable()) {}

  size_t read(uint64_t address, std::span<uint8_t> out) override {
    return is_readable_ ? host_.read(address, out) : 0;
  }
  std::vector<Region> regions() override {
    return is_readable_ ? host_.regions() : std::vector<Region>();
  }

 private:
  Host& host_;
  bool is_readable_;
};

// Data is read directly. Code is left to the debugger, which hides its breakpoints.
class DebuggedProcess final : public MemorySource {
 public:
  DebuggedProcess(Host& host, std::shared_ptr<MemorySource> direct)
      : host_(host), direct_(std::move(direct)), regions_(direct_->regions()) {}

  size_t read(uint64_t address, std::span<uint8_t> out) override {
    const Region* region = find_by_address(regions_, address);
    if (region == nullptr) return 0;
    return region->is_executable ? host_.read(address, out) : direct_->read(address, out);
  }
  std::vector<Region> regions() override { return regions_; }
  std::vector<Region> file_mappings() override { return mappings_of_files(regions_); }

 private:
  Host& host_;
  std::shared_ptr<MemorySource> direct_;
  std::vector<Region> regions_;
};

class InitialMemory final : public MemorySource {
 public:
  explicit InitialMemory(ObjectFile& file) : file_(file) {}

  size_t read(uint64_t address, std::span<uint8_t> out) override {
    return file_.read_initial(address, out);
  }
  std::vector<Region> regions() override { return file_.loaded_sections(); }
  // One pointer may be unknown, and the member after it known.
  uint64_t gap_step() const override { return 1; }

 private:
  ObjectFile& file_;
};

const Target& target_of_program(Program& program) {
  static constexpr Target kUnknown;
  return program.module_count() > 0 && program.module(0).info ? program.module(0).file().target()
                                                              : kUnknown;
}

}  // namespace

Memory with_constants(std::shared_ptr<MemorySource> source, Program& program) {
  return {std::move(source), target_of_program(program), [&program](uint64_t address) {
            const Module* module = program.module_at(address);
            const bool is_trusted = module != nullptr && module->mismatch.empty();
            return is_trusted ? module->file().constant_bytes_at(address - *module->bias)
                              : ByteView();
          }};
}

// Debuggers are slow at bulk reads, keep all that they read, and fill a truncated core from the
// executable. So a local process or an ELF core is read directly.
Memory memory_of(Host& host, Program& program) {
  if (Snapshot* snapshot = host.snapshot()) return with_constants(snapshot->source(), program);
  const ProcessInfo process = host.process();
  const Target& target = target_of_program(program);
  const bool has_program = program.module_count() > 0;
  if (process.state == ProcessInfo::State::kCore) {
    const std::shared_ptr<MemorySource> core = memory_of_core(process.core_path);
    return with_constants(core ? core : std::make_shared<DebuggerMemory>(host), program);
  }
  if (process.state == ProcessInfo::State::kStopped && has_program) {
    if (auto direct = memory_of_debugged_process(process.pid, program.image(0).path))
      return {std::make_shared<DebuggedProcess>(host, std::move(direct)), target};
  }
  if (!host.is_debugger() && has_program && program.module(0).info)
    return {std::make_shared<InitialMemory>(program.module(0).file()), target};
  return {std::make_shared<DebuggerMemory>(host), target};
}

}  // namespace padlens
