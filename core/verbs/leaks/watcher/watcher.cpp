// Listens for the questions of the runtime in each watched process, and hands each to the part that
// can answer it.
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>

#include "support/error.h"
#include "support/scratch_folder.h"
#include "target/linux/proc_files.h"
#include "verbs/leaks/watch.h"
#include "verbs/leaks/watcher/admission.h"
#include "verbs/leaks/watcher/examiner.h"
#include "verbs/leaks/watcher/messages.h"
#include "verbs/leaks/watcher/waiting_process.h"

namespace padlens {
namespace {

using protocol::Question;
using Clock = std::chrono::steady_clock;

// A debugger gives no canonical frame address, but that is the caller's stack pointer.
std::vector<Frame> with_frame_addresses(std::vector<Frame> frames) {
  for (size_t i = 0; i + 1 < frames.size(); ++i)
    frames[i].cfa = frames[i + 1].register_value(protocol::kStackPointer);
  return frames;
}

class Watcher final : public LeakWatch {
 public:
  Watcher(const std::string& runtime, LeakOptions options)
      : options_(std::move(options)),
        listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)),
        wake_(eventfd(0, EFD_CLOEXEC)) {
    // LD_PRELOAD cannot hold a path with a space or a colon, and the installed one may have them.
    std::filesystem::create_symlink(runtime, runtime_link());
    listen_in_folder();
    thread_ = thread_without_signals([this] { serve(); });
  }

  ~Watcher() override {
    eventfd_write(wake_.get(), 1);
    thread_.join();
  }

  Variables environment(const std::optional<std::string>& preload) const override {
    return {{kPreloadVariable, runtime_link() + (preload ? ":" + *preload : "")},
            {protocol::kSocketVariable, socket_path_}};
  }

  std::optional<std::string> without_runtime(const std::string& preload) const override {
    if (preload == runtime_link()) return std::nullopt;
    return std::string(absl::StripPrefix(preload, runtime_link() + ":"));
  }

  std::string program_variable() const override { return protocol::kProgramVariable; }
  std::string stop_function() const override { return protocol::kStopFunction; }
  std::string hooked_function() const override {
    return protocol::kStubsLieInSlotPages ? protocol::kHookedFunction : "";
  }

  std::vector<HookedModule> hooked_modules() override {
    const std::scoped_lock lock(mutex_);
    if (recent_.empty()) return {};
    return executables_.at(recent_.back())->instrumenter.hooked_modules();
  }

  bool admits(const std::string& program) override {
    const std::scoped_lock lock(mutex_);
    const char* folders = std::getenv("PATH");
    const auto path = find_program(program, folders != nullptr ? folders : "/bin:/usr/bin", ".");
    return !path || admit(*path, why_not_joinable(*path));
  }

  // A process holds no lock between its exec and its second question.
  void wait_for_children() override {
    constexpr std::chrono::seconds kPatience(5);
    constexpr std::chrono::milliseconds kLongestExec(300);
    for (const auto deadline = Clock::now() + kPatience;;
         std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      const std::scoped_lock lock(mutex_);
      const bool is_starting = (programs_awaited_ > 0 || !joining_.empty()) &&
                               Clock::now() < last_admission_ + kLongestExec;
      if (!is_starting &&
          std::ranges::none_of(executables_ | std::views::values, &Executable::is_running))
        return;
      if (Clock::now() < deadline) continue;
      totals_.notes.insert(fmt::format(
          "a child process, from {} seconds after the program ended: run it in the foreground",
          kPatience.count()));
      return;
    }
  }

  void with_report(const std::function<void(LeakReport)>& use) override {
    const std::scoped_lock lock(mutex_);
    LeakReport report{.findings = examiner_.log().all(),
                      .was_watched = !executables_.empty(),
                      .reached_paths = examiner_.reached_paths()};
    WatchTotals totals = totals_;
    for (const auto& [number, executable] : executables_) executable->add_counts_to(totals);
    for (size_t i = 0; i < report.findings.size(); ++i) {
      uint64_t count = 0;
      for (const auto& [number, executable] : executables_)
        count += executable->poison.shared().counts.at(i);
      report.findings[i].count = std::max(report.findings[i].count, count);
    }
    totals.report(report.was_watched ? options_ : LeakOptions(), report);
    use(std::move(report));
  }

  void with_new_findings(const std::function<void(const Finding&)>& use) override {
    const std::scoped_lock lock(mutex_);
    examiner_.log().show_new(use);
  }

  Mask never_written(const Object& object, const std::vector<ThreadStack>& stacks) override {
    const std::scoped_lock lock(mutex_);
    const Type& type = *object.type;
    Mask mask(type.size);
    if (executables_.empty() || !object.address) return mask;
    Executable& executable = *executables_.at(recent_.back());
    const Poison& poison = executable.poison;
    const uint64_t address = *object.address;

    std::optional<uint32_t> phase =
        SinkCall(executable, object.space->memory(), {}).phase_at(address);
    for (const ThreadStack& stack : stacks) {
      if (const SinkCall call(executable, object.space->memory(),
                              with_frame_addresses(stack.frames));
          call.is_on_stack(address))
        phase = call.phase_at(address);
    }
    const ByteView bytes = object.content->slice(0, type.size).bytes;
    std::vector<bool> matches(type.size);
    for (size_t at = 0, run_end = 0; at < bytes.size(); ++at) {
      // A longer run is poison wherever it was laid.
      if (const size_t run =
              at >= run_end ? poison.shared().run_at(&bytes[at], bytes.size() - at) : 0;
          run >= 6)
        run_end = at + run;
      matches[at] =
          at < run_end ||
          (phase && bytes[at] == poison.at(poison.ahead(*phase, static_cast<int64_t>(at))));
    }
    for (const Unset& part : unset_parts(type, 0, bytes, matches))
      set_bits(mask, 0, part.range, ByteOrder::kLittle);
    return mask;
  }

 private:
  std::string runtime_link() const { return folder_.path() / "runtime.so"; }

  // A server may change to another user, who must still get through. So all may use the socket,
  // but its name is a secret: the folder cannot be listed, and /proc shows only the first name.
  void listen_in_folder() {
    namespace fs = std::filesystem;
    std::random_device random;
    const std::string first_name = folder_.path() / "socket";
    const std::string path =
        folder_.path() / fmt::format("{:08x}{:08x}{:08x}-", random(), random(), random());
    sockaddr_un address{AF_UNIX, {}};
    if (path.size() >= sizeof address.sun_path || path.find_first_of(" :") != std::string::npos)
      fail("the temporary folder {} is too long or has a space or a colon. Set TMPDIR.",
           folder_.path().string());
    first_name.copy(address.sun_path, first_name.size());
    if (bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
        listen(listener_.get(), SOMAXCONN) != 0) {
      fail("cannot listen on {}: {}.", first_name, std::strerror(errno));
    }
    fs::rename(first_name, path);
    fs::permissions(path, fs::perms::all);
    fs::permissions(folder_.path(), fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
    socket_path_ = path;
  }

  void serve() {
    std::array<pollfd, 2> waiting = {{{listener_.get(), POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
    while (poll(waiting.data(), waiting.size(), -1) < 0 || waiting[1].revents == 0) {
      const FileDescriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      ucred peer{};
      socklen_t size = sizeof peer;
      Question question{};
      if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
          !receive(connection, question))
        continue;
      const std::scoped_lock lock(mutex_);
      try {
        answer(connection, question, peer.pid);
      } catch (const std::exception& error) {
        totals_.notes.insert(fmt::format("part of a process: {}", error.what()));
      }
    }
  }

  void answer(const FileDescriptor& connection, const Question& question, uint64_t pid) {
    using Kind = Question::Kind;
    if (question.kind == Kind::kJoin) return reply(connection, join(pid));
    joining_.erase(pid);
    Executable& executable = *executables_.at(question.executable);
    // Processes of one executable have their modules at different addresses.
    const bool is_loaded =
        executable.process == pid && executable.block_hints == question.block_hints;
    const bool changes_code =
        question.kind == Kind::kModulesLoaded || question.kind == Kind::kPagesWanted;
    std::vector<Region> regions;
    if (changes_code || (!is_loaded && question.kind != Kind::kNewProgram)) {
      executable.load(regions = regions_of_process(question.thread));
      executable.process = pid;
      executable.block_hints = question.block_hints;
    }
    if (question.kind == Kind::kAllocatorCall)
      return reply(connection,
                   executable.sites.answer(executable.program(), question.allocator_call));

    // Through the thread that asks, as the main one may have ended.
    const auto process = std::make_shared<ProcessMemory>(
        question.thread,
        FileDescriptor(open(fmt::format("/proc/{}/task/{}/mem", pid, question.thread).c_str(),
                            O_RDWR | O_CLOEXEC)));
    if (!process->file()) fail("its memory cannot be opened: {}", std::strerror(errno));
    if (changes_code) {
      WaitingProcess waiting(connection, process->file(), std::move(regions));
      waiting.end_with(change_code(executable, question, waiting));
    } else if (question.kind == Kind::kNewProgram) {
      reply(connection, admit_child(question.new_program, question.thread, *process));
    } else {
      reply(connection, examiner_.examine(executable, question, process));
    }
  }

  // Returns the number of the process's executable. One that is rebuilt during the run is another.
  uint32_t join(uint64_t pid) {
    const std::string link = fmt::format("/proc/{}/exe", pid);
    const std::string path = std::filesystem::read_symlink(link);
    struct stat status{};
    stat(link.c_str(), &status);
    const auto [entry, is_new] =
        numbers_.try_emplace(fmt::format("{} {} {}.{}", path, status.st_ino, status.st_mtim.tv_sec,
                                         status.st_mtim.tv_nsec),
                             numbers_.size());
    const uint32_t number = entry->second;
    if (examiner_.first_executable.empty()) examiner_.first_executable = path;
    programs_awaited_ -= programs_awaited_ > 0 ? 1 : 0;
    joining_.insert(pid);
    last_joined_ = pid;
    last_admission_ = Clock::now();
    std::erase(recent_, number);
    recent_.push_back(number);
    if (!executables_.contains(number))
      executables_[number] = std::make_unique<Executable>(
          path, socket_path_ + std::to_string(number), options_, totals_);
    drop_idle_executables();
    return number;
  }

  // Each holds files open, and a test suite may have thousands. Findings point into their types.
  void drop_idle_executables() {
    constexpr size_t kKept = 32;
    for (size_t i = 0; i + kKept < recent_.size(); ++i) {
      const Executable& executable = *executables_.at(recent_[i]);
      if (executable.has_findings || executable.is_running()) continue;
      executable.add_counts_to(totals_);
      executables_.erase(recent_[i]);
      recent_.erase(recent_.begin() + static_cast<ptrdiff_t>(i));
      return;
    }
  }

  bool admit(const std::string& path, const std::optional<std::string>& obstacle) {
    std::error_code ignored;
    if (obstacle)
      totals_.unwatched_programs[*obstacle].insert(
          std::filesystem::weakly_canonical(path, ignored));
    return !obstacle;
  }

  bool admit_child(const protocol::NewProgram& program, uint64_t thread, ProcessMemory& memory) {
    const auto text_at = [&](uint64_t address) {
      std::vector<uint8_t> bytes(4 * PATH_MAX);
      bytes.resize(memory.read(address, bytes));
      return std::string(bytes.begin(), std::ranges::find(bytes, 0));
    };
    const std::string own = fmt::format("/proc/{}/", thread);
    std::string name = text_at(program.path);
    if (name.starts_with("/proc/self/")) name.replace(0, std::strlen("/proc/self/"), own);
    const auto path = find_program(
        name, program.search_path != 0 ? std::optional(text_at(program.search_path)) : std::nullopt,
        own + (program.folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", program.folder)));
    if (!path ||
        !admit(*path, options_.stops_at_findings
                          ? "a debugger does not follow exec; use the shell's `padlens leaks`"
                          : why_not_joinable(*path)))
      return false;
    ++programs_awaited_;
    last_admission_ = Clock::now();
    return true;
  }

  protocol::PageRequest change_code(Executable& executable, const Question& question,
                                    PatchedProcess& process) {
    Instrumenter& instrumenter = executable.instrumenter;
    if (question.kind == Question::Kind::kPagesWanted) {
      const AddressRange wanted{question.wanted.address,
                                question.wanted.address + question.wanted.size};
      return {.are_unused = instrumenter.give_way(executable.program(), process, wanted)};
    }
    if (question.modules.malloc_is_replaced)
      totals_.notes.insert(fmt::format(
          "the heap of {}: it has a custom allocator in place of malloc", executable.path));
    // A forked child hooks the libraries that it loads in its own way.
    const bool is_debuggee = options_.stops_at_findings && executable.process == last_joined_;
    return {.usage = instrumenter.instrument(
                executable.program(), question.modules, process,
                is_debuggee ? std::optional(folder_.path()) : std::nullopt)};
  }

  LeakOptions options_;
  ScratchFolder folder_;
  std::string socket_path_;
  WatchTotals totals_;
  std::map<std::string, uint32_t> numbers_;  // By the identity of the file.
  std::map<uint32_t, std::unique_ptr<Executable>> executables_;
  std::vector<uint32_t> recent_;  // Their numbers, in the order of their last starts.
  Examiner examiner_{options_, totals_};
  unsigned programs_awaited_ = 0;
  std::set<uint64_t> joining_;  // Processes that have asked nothing else yet.
  uint64_t last_joined_ = 0;
  Clock::time_point last_admission_;
  FileDescriptor listener_;
  FileDescriptor wake_;
  std::mutex mutex_;
  std::thread thread_;
};

}  // namespace

std::shared_ptr<LeakWatch> start_leak_watch(const std::string& runtime, LeakOptions options) {
  if (!std::filesystem::exists(runtime)) fail("{} is missing: install padlens again.", runtime);
  return std::make_shared<Watcher>(runtime, std::move(options));
}

}  // namespace padlens
