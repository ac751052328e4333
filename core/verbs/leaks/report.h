// The report of `leaks`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/coverage.h"
#include "output/json.h"
#include "output/page.h"
#include "sources/variable_source.h"

namespace padlens {

struct CallSite {
  std::string function;
  SourceLine place;
  bool is_system = false;
};

// What tells one way to a sink from another, alike in every run of a program.
inline std::string path_name(std::string sink, std::span<const CallSite> backtrace) {
  constexpr size_t kCalls = 4;
  for (const CallSite& call : backtrace.first(std::min(backtrace.size(), kCalls)))
    sink += "\n" + call.function + ":" + std::to_string(call.place.line);
  return sink;
}

enum class Storage : uint8_t { kStack, kHeap, kGlobal };

enum class UnsetKind : uint8_t {
  kPadding,
  kStringTail,
  kUnionTail,
  kReservedMember,
  kMember,
  kBytes,    // Of no known type.
  kOldText,  // Not poison, but what an earlier object left there.
};

struct UnsetPart {
  UnsetKind kind = UnsetKind::kPadding;
  std::string name;
  BitRange range;
  std::vector<uint8_t> bytes;  // The first few.
};

struct Finding {
  bool is_leak = false;        // Else a suspect.
  const Type* type = nullptr;  // Null if no type could be found for the bytes.
  std::string variable;
  bool is_pointee = false;  // The variable only points to it.
  std::string function;
  Storage storage = Storage::kStack;
  std::string copied_into;
  // The local that the unwritten bytes come from, where that is another object. It has no type
  // if they come from the heap or a plain buffer.
  std::optional<FrameSlot> source;
  std::vector<UnsetPart> parts;
  // One object as it reached the sink, and which of its bits were never written.
  std::vector<uint8_t> bytes;
  Mask unset;

  std::string sink;
  std::vector<CallSite> backtrace;
  uint64_t count = 0;
  bool is_suppressed = false;

  // The first call in the user's own code.
  CallSite site() const {
    const auto own = std::ranges::find_if(backtrace, [](const CallSite& call) {
      return !call.is_system && !call.place.file.empty();
    });
    return own != backtrace.end() ? *own : backtrace.empty() ? CallSite() : backtrace.front();
  }
  std::string type_name() const { return type != nullptr ? type->name : "(untyped bytes)"; }
};

struct LeakReport {
  std::vector<Finding> findings;
  bool was_watched = false;
  bool lacks_frames = false;  // Of some module of the program's own.
  bool started_programs = false;
  bool lost_contact = false;
  bool missed_a_sink = false;  // One that --sink names was loaded, and could take no hook.
  uint64_t watched_functions = 0;
  uint64_t functions_left_alone = 0;
  uint64_t sink_calls = 0;
  uint64_t allocations = 0;
  // Of each buffer that was examined, if asked for. See path_name.
  std::set<std::string> reached_paths;
  std::vector<std::string> unwatched;
  // As a shell gives it: 128 and the number for a signal.
  std::optional<int> program_status;
  int fatal_signal = 0;

  bool has_program_failed() const { return program_status.value_or(0) != 0; }
};

// "exited with status 3", for a program that failed.
std::string failure_text(const LeakReport& report);
std::string mend_for(const Finding& finding);
std::string_view name_of(Storage storage);
std::string_view name_of(UnsetKind kind);

// A finding at a stop has happened just now, and so has no count.
enum class Occasion : uint8_t { kSummary, kStop };
void print(const Finding& finding, Occasion occasion, Page& page);
void print(const LeakReport& report, Page& page);
Json json_of(const LeakReport& report);

}  // namespace padlens
