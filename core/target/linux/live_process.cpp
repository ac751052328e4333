// A process on this machine, which runs on until something that it could change is read.
#include <fcntl.h>
#include <fmt/core.h>

#include "target/linux/proc_files.h"
#include "target/linux/process_stop.h"

namespace padlens {
namespace {

class LiveProcess final : public ProcessSource {
 public:
  LiveProcess(uint64_t pid, const ObjectFile& program)
      : pid_(pid),
        architecture_(architecture_of(program.layout().machine, program.target().pointer_size)),
        order_(program.target().order) {
    memory();
  }

  // What the process cannot change is read while it runs, and so is which files it has mapped.
  size_t read(uint64_t address, std::span<uint8_t> out) override {
    ProcessMemory& file = memory();
    const Region* region = stop_ ? nullptr : find_by_address(regions_while_running_, address);
    if (region != nullptr && !region->is_writable && !region->name.empty())
      return file.read(address,
                       out.first(std::min<uint64_t>(out.size(), region->range.end - address)));
    stop();
    return file.read(address, out);
  }

  std::vector<Region> file_mappings() override {
    memory();
    return mappings_of_files(regions_while_running_);
  }

  std::vector<Region> regions() override {
    stop();
    return memory().regions();
  }

  const std::vector<ThreadState>& threads() override { return stop().threads(); }
  ProcessInfo info() const override { return {.state = ProcessInfo::State::kStopped, .pid = pid_}; }
  ByteView auxiliary_vector() const override {
    return {reinterpret_cast<const uint8_t*>(auxiliary_vector_.data()), auxiliary_vector_.size()};
  }

  // A process in a container has files of its own under the same paths.
  std::string root_folder() const override {
    const std::string root = fmt::format("/proc/{}/root", pid_);
    std::error_code ignored;
    return std::filesystem::equivalent(fmt::format("/proc/{}/ns/mnt", pid_), "/proc/self/ns/mnt",
                                       ignored)
               ? ""
               : root;
  }

  bool is_stopped_by_us() const override { return stop_.has_value(); }

  void resume() override {
    stop_.reset();
    memory_.reset();
  }

  std::vector<std::string> warnings() override {
    const auto is_unread = [](const ThreadState& thread) { return !thread.frame; };
    if (!stop_ || architecture_ == nullptr || std::ranges::none_of(stop_->threads(), is_unread))
      return {};
    return {
        "a thread did not stop, as it was ending or in an uninterruptible system call. Its locals "
        "are unknown."};
  }

 private:
  ProcessMemory& memory() {
    if (memory_) return *memory_;
    // Through a thread that is alive, as the main one may have ended.
    const std::vector<uint64_t> ids = threads_of_process(pid_);
    const uint64_t id = ids.empty() ? pid_ : ids.front();
    FileDescriptor file(open(fmt::format("/proc/{}/mem", id).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || ids.empty()) fail_to_attach(pid_, errno);
    regions_while_running_ = regions_of_process(id);
    auxiliary_vector_ = proc_file(id, "auxv");
    return memory_.emplace(id, std::move(file));
  }

  ProcessStop& stop() { return stop_ ? *stop_ : stop_.emplace(pid_, architecture_, order_); }

  uint64_t pid_;
  const Architecture* architecture_;
  ByteOrder order_;
  std::optional<ProcessMemory> memory_;
  std::vector<Region> regions_while_running_;
  std::string auxiliary_vector_;
  std::optional<ProcessStop> stop_;
};

}  // namespace

std::shared_ptr<ProcessSource> open_process(uint64_t pid, const ObjectFile& program) {
  return std::make_shared<LiveProcess>(pid, program);
}

}  // namespace padlens
