#include "verbs/leaks/watcher/totals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol.h"
#include "support/text.h"

namespace padlens {

void WatchTotals::report(const LeakOptions& options, LeakReport& report) const {
  report.has_own_code = has_own_code;
  report.watched_functions = watched_functions;
  report.functions_left_alone = left_alone_count;
  const Names& without_frames = has_own_code ? modules_without_frames : tools;
  report.lacks_frames = !without_frames.empty();
  report.missed_a_sink = has_sink_without_hook;
  report.missed_a_program = unknown_programs || !unwatched_programs.empty();
  report.lost_contact = unanswered || sandboxed;
  report.sink_calls = sink_calls;
  report.allocations = allocations;

  const auto note = [&](bool applies, std::string text) {
    if (applies) report.unwatched.push_back(std::move(text));
  };
  // The names take the place of the braces.
  const auto list = [&](const Names& names, std::string text) {
    constexpr size_t kListed = 4;
    note(!names.empty(), text.replace(text.find("{}"), 2,
                                      first_few(std::vector(names.begin(), names.end()), kListed)));
  };
  for (const auto& [reason, programs] : unwatched_programs)
    note(true, fmt::format("{}: {}", fmt::join(programs, ", "), reason));
  note(unknown_programs,
       "a program that was started by a raw system call, in a sandbox, with little address space, "
       "or where padlens could not "
       "be reached");
  list(without_frames, "the stack frames of {}: no debug info (build with -g)");
  list(frames_left_alone,
       fmt::format("the frames of {}, left alone where no patch could be proved safe: {{}}",
                   counted(left_alone_count, "function")));
  list(unhooked_functions,
       counted(unhooked_functions.size(), "function") +
           ", from when the program mapped memory that their hooks were using: {}");
  list(sinks_left_alone,
       "some or all calls of {}: no patch could be proved safe on a path from its entry (try -O0)");
  list(copies_of_sinks,
       "calls of {}: the compiler specialised this copy of a sink, so its arguments may differ");
  list(sinks_of_unknown_length,
       "calls of {}: its debug info gives no size for the buffer, so name the length too");
  list(capped_functions, fmt::format("frames past their top {} KiB, which is the cap: {{}}",
                                     protocol::kFramePoisonCap >> 10));
  for (const NamedSink& sink : options.sinks)
    note(
        !loaded_sinks.contains(sink.function),
        fmt::format("the sink {}: no such function was loaded; it may be inlined (try -fno-inline)",
                    sink.function));
  report.unwatched.append_range(notes);
  note(capped_allocations, fmt::format("some large heap blocks past their first {} KiB, as more "
                                       "poison would take too much memory",
                                       protocol::kLeastHeapPoison >> 10));
  note(capped_alloca, "the start of some large allocas or variable-length arrays");
  note(unanswered,
       "the buffers of a process that could no longer reach padlens, as after chroot or with no "
       "descriptor to spare");
  note(sandboxed,
       "the buffers of a process after it entered a seccomp sandbox, which may forbid the system "
       "calls that padlens needs: turn the sandbox off for the run");
  note(unasked,
       "some buffers that hold poison, at a call that had sent too many different ones to examine: "
       "check it with Valgrind");
}

}  // namespace padlens
