#include <absl/strings/strip.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>

#include "abi/targets.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/scratch_folder.h"
#include "target/linux/proc_files.h"
#include "verbs/leaks/watch.h"
#include "verbs/leaks/watcher/buffer_analysis.h"
#include "verbs/leaks/watcher/finding_log.h"
#include "verbs/leaks/watcher/sink_frames.h"

namespace padlens {
namespace {

using protocol::Question;

template <typename Message>
bool receive(const FileDescriptor& connection, Message& message) {
  constexpr int kPatienceMs = 5000;
  pollfd waiting{connection.get(), POLLIN, 0};
  return poll(&waiting, 1, kPatienceMs) == 1 &&
         recv(connection.get(), &message, sizeof message, 0) == sizeof message;
}

template <typename Message>
void reply(const FileDescriptor& connection, const Message& message) {
  send(connection.get(), &message, sizeof message, MSG_NOSIGNAL);
}

// Returns the ranges that the runtime could not map.
std::vector<AddressRange> have_pages_mapped(const FileDescriptor& connection,
                                            std::span<const AddressRange> ranges, uint64_t module) {
  std::vector<AddressRange> refused;
  while (!ranges.empty()) {
    protocol::SlotPages pages{};
    const std::span batch = ranges.first(std::min(ranges.size(), pages.ranges.size()));
    for (const AddressRange range : batch)
      pages.ranges.at(pages.count++) = {
          .address = range.begin, .size = range.size(), .module = module};
    reply(connection, pages);
    if (!receive(connection, pages)) fail("it did not answer while its stubs were made");
    for (size_t i = 0; i < batch.size(); ++i) {
      if (pages.ranges.at(i).size == 0) refused.push_back(batch[i]);
    }
    ranges = ranges.subspan(batch.size());
  }
  return refused;
}

// A debugger gives no canonical frame address, but on x86-64 that is the caller's stack pointer.
std::vector<Frame> with_frame_addresses(std::vector<Frame> frames) {
  for (size_t i = 0; i + 1 < frames.size(); ++i)
    frames[i].cfa = frames[i + 1].register_value(protocol::kStackPointer);
  return frames;
}

class Watcher final : public LeakWatch {
 public:
  Watcher(const std::string& runtime, LeakOptions options)
      : options_(std::move(options)),
        poison_(folder_.path() / "poison"),
        instrumenter_(poison_, options_),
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
            {protocol::kSharedFileVariable, folder_.path() / "poison"}};
  }

  std::optional<std::string> without_runtime(const std::string& preload) const override {
    if (preload == runtime_link()) return std::nullopt;
    return std::string(absl::StripPrefix(preload, runtime_link() + ":"));
  }

  std::string program_variable() const override { return protocol::kProgramVariable; }
  std::string stop_function() const override { return protocol::kStopFunction; }

  void wait_for_children() override {
    constexpr std::chrono::seconds kPatience(5);
    const FileDescriptor shared = open_input(folder_.path() / "poison");
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (flock(shared.get(), LOCK_EX | LOCK_NB) != 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        const std::scoped_lock lock(mutex_);
        notes_.insert(fmt::format(
            "a forked child, from {} seconds after the program ended: run it in the foreground",
            kPatience.count()));
        return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void with_report(const std::function<void(LeakReport)>& use) override {
    const std::scoped_lock lock(mutex_);
    const protocol::Shared& shared = poison_.shared();
    LeakReport report{.findings = log_.all(),
                      .was_watched = !programs_.empty(),
                      .started_programs = shared.programs_started != 0,
                      .lost_contact = shared.unanswered != 0 || shared.sandboxed != 0,
                      .sink_calls = shared.sink_calls,
                      .allocations = shared.allocations,
                      .reached_paths = reached_paths_};
    for (size_t i = 0; i < report.findings.size(); ++i)
      report.findings[i].count = std::max(report.findings[i].count, shared.counts.at(i).load());
    if (report.was_watched) {
      instrumenter_.report(report);
      report.unwatched.insert(report.unwatched.end(), notes_.begin(), notes_.end());
      const auto note = [&](uint64_t count, const std::string& text) {
        if (count != 0) report.unwatched.push_back(text);
      };
      note(shared.programs_started,
           "programs started by exec, system or posix_spawn: run padlens leaks on each of them");
      note(shared.capped_allocations,
           fmt::format("heap blocks past their first {} KiB, which is the cap",
                       protocol::kHeapPoisonCap >> 10));
      note(shared.unanswered,
           "the buffers of a process that could no longer reach padlens, as after chroot or "
           "with no descriptor to spare");
      note(shared.sandboxed,
           "the buffers of a process after it entered a seccomp sandbox, which may forbid the "
           "system calls that padlens needs: turn the sandbox off for the run");
      note(shared.unasked,
           "some buffers that hold poison, at a call that had sent too many different ones to "
           "examine: check it with Valgrind");
      report.unwatched.emplace_back(
          "a memcmp that the compiler inlined (-fno-builtin-memcmp keeps the call), and memory "
          "that a pool or custom allocator hands out again, unless old text shows in it");
    }
    use(std::move(report));
  }

  void with_new_findings(const std::function<void(const Finding&)>& use) override {
    const std::scoped_lock lock(mutex_);
    log_.show_new(use);
  }

  Mask never_written(const Object& object, const std::vector<ThreadStack>& stacks) override {
    const std::scoped_lock lock(mutex_);
    const Type& type = *object.type;
    Mask mask(type.size);
    if (programs_.empty() || !object.address) return mask;
    const uint64_t address = *object.address;

    std::optional<uint32_t> phase = address % protocol::kHeapPeriod;
    for (const ThreadStack& stack : stacks) {
      if (const SinkCall call(*programs_.back(), instrumenter_, object.space->memory(),
                              with_frame_addresses(stack.frames));
          call.is_on_stack(address))
        phase = call.phase_at(address);
    }
    const ByteView bytes = object.content->slice(0, type.size).bytes;
    std::vector<bool> matches(type.size);
    for (size_t at = 0, run_end = 0; at < bytes.size(); ++at) {
      // A longer run is poison wherever it was laid.
      if (const size_t run =
              at >= run_end ? poison_.shared().run_at(&bytes[at], bytes.size() - at) : 0;
          run >= 6)
        run_end = at + run;
      const size_t index = phase.value_or(0) + at;
      matches[at] =
          at < run_end || (phase && bytes[at] == poison_.at(*phase < protocol::kHeapPeriod
                                                                ? index % protocol::kHeapPeriod
                                                                : index));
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
        folder_.path() / fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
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
    poison_.shared().socket.sun_family = AF_UNIX;
    path.copy(poison_.shared().socket.sun_path, path.size());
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
        // Through the thread that asks, as the main one may have ended.
        const auto process = std::make_shared<ProcessMemory>(
            question.thread,
            FileDescriptor(
                open(fmt::format("/proc/{}/task/{}/mem", peer.pid, question.thread).c_str(),
                     O_RDWR | O_CLOEXEC)));
        const FileDescriptor& memory = process->file();
        if (!memory) fail("its memory cannot be opened: {}", std::strerror(errno));
        if (question.kind == Question::Kind::kModulesLoaded)
          instrument(connection, question.modules, memory, process->regions());
        if (question.kind == Question::Kind::kBufferAtSink && !programs_.empty())
          reply(connection, examine(question.buffer, process));
        if (question.kind == Question::Kind::kPagesWanted) {
          update_modules(process->regions());
          const AddressRange wanted{question.wanted.address,
                                    question.wanted.address + question.wanted.size};
          reply(connection, instrumenter_.give_way(*programs_.back(), memory, wanted));
        }
      } catch (const std::exception& error) {
        notes_.insert(fmt::format("part of a process: {}", error.what()));
      }
    }
  }

  void update_modules(const std::vector<Region>& regions) {
    std::vector<ModuleImage> images;
    for (const Region& region : regions) {
      if (!region.name.starts_with('/') ||
          std::ranges::count(images, region.name, &ModuleImage::path) > 0)
        continue;
      const auto is_code = [&](const Region& other) {
        return other.name == region.name && other.is_executable;
      };
      if (std::ranges::any_of(regions, is_code))
        images.push_back({.path = region.name, .load_address = region.range.begin});
    }
    // Findings point into the types of earlier ones.
    if (programs_.empty() || !programs_.back()->update(images)) {
      programs_.push_back(std::make_unique<Program>(
          Program::Settings{.many_lookups = true, .may_download = options_.may_download}));
      reporting_.emplace(*programs_.back(), *options_.progress);
      programs_.back()->update(images);
    }
  }

  void instrument(const FileDescriptor& connection, const protocol::ModulesLoaded& process,
                  const FileDescriptor& memory, const std::vector<Region>& regions) {
    if (process.malloc_is_replaced)
      notes_.insert("the heap: the program has a custom allocator in place of malloc");
    update_modules(regions);
    const protocol::StubUsage usage =
        instrumenter_.instrument(*programs_.back(), process, memory, regions,
                                 [&](std::span<const AddressRange> ranges, uint64_t module) {
                                   return have_pages_mapped(connection, ranges, module);
                                 });
    reply(connection, protocol::SlotPages{.usage = usage});
  }

  protocol::Verdict examine(const protocol::BufferAtSink& question,
                            std::shared_ptr<MemorySource> process) {
    Program& program = *programs_.back();
    Memory memory(std::move(process), target_named("x86_64-linux-gnu"));
    std::vector<Frame> frames = frames_at_sink(question, program, memory);
    // A named sink's own frame is on the path, but is no part of the backtrace.
    const size_t sink_frames = question.sink[0] == '\0' && !frames.empty() ? 1 : 0;
    protocol::Verdict verdict{
        .path = path_through(program, frames, sink_frames + protocol::kPathDepth)};
    frames.erase(frames.begin(), frames.begin() + static_cast<ptrdiff_t>(sink_frames));
    uint64_t path = 0;
    for (const protocol::PathStep& step : verdict.path.steps) path = mix(path, step.return_address);
    const SinkCall call(*programs_.back(), instrumenter_, memory, std::move(frames));
    const std::string sink =
        question.sink[0] != '\0'
            ? std::string(question.sink.data(), strnlen(question.sink.data(), question.sink.size()))
            : options_.sinks.at(question.named_sink).function;
    if (options_.notes_reached_paths) reached_paths_.insert(path_name(sink, call.backtrace()));
    const std::vector<uint8_t> bytes = call.memory().read_up_to(
        question.buffer, std::min<uint64_t>(question.length, protocol::kExaminedBytes));
    BufferVerdict analysis =
        analyse_buffer({question.buffer, bytes, noisy_paths_.contains(path), question.near_misses},
                       call, *programs_.back(), instrumenter_, poison_);
    if (analysis.saw_random_padding) noisy_paths_.insert(path);
    const size_t unshown = log_.unshown_count();
    const auto add = [&](const protocol::Probe& probe) {
      if (verdict.probe_count < verdict.probes.size())
        verdict.probes.at(verdict.probe_count++) = probe;
    };
    for (ProbedFinding& probed : analysis.findings) {
      Finding& finding = probed.finding;
      finding.sink = sink;
      finding.backtrace = call.backtrace();
      // A comparison may end before it gets to bytes that are no hole of any type.
      if (question.is_comparison && finding.parts.front().kind == UnsetKind::kBytes)
        finding.is_leak = false;
      const bool is_leak = finding.is_leak;
      const uint16_t number = log_.add(std::move(finding));
      for (protocol::Probe& probe : probed.probes) {
        probe.finding = number;
        if (is_leak) add(probe);
      }
    }
    for (const protocol::Probe& tripwire : analysis.tripwires) add(tripwire);
    verdict.should_stop = log_.unshown_count() > unshown;
    return verdict;
  }

  LeakOptions options_;
  ScratchFolder folder_;
  Poison poison_;
  Instrumenter instrumenter_;
  std::vector<std::unique_ptr<Program>> programs_;
  std::optional<ProgressScope> reporting_;  // For the last of them.

  FindingLog log_{options_};
  std::set<uint64_t> noisy_paths_;
  std::set<std::string> reached_paths_;
  std::set<std::string> notes_;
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
