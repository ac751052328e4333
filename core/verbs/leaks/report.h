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

// The first in the user's own code, or else the first of all.
inline CallSite first_own_call(std::span<const CallSite> calls) {
  const auto own = std::ranges::find_if(
      calls, [](const CallSite& call) { return !call.is_system && !call.place.file.empty(); });
  if (own != calls.end()) return *own;
  const auto unnamed = std::ranges::find(calls, false, &CallSite::is_system);
  return unnamed != calls.end() ? *unnamed : calls.empty() ? CallSite() : calls.front();
}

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

// Where unwritten bytes were allocated.
struct LeakOrigin {
  std::optional<Storage> storage;  // Nothing if that is not known.
  // The local, or the pointer that receives the block, and the type that it has or points to.
  std::string variable;
  const Type* type = nullptr;
  // The declaration of a local; or the call of an allocator, and those that led to it.
  std::vector<CallSite> calls;

  CallSite site() const { return first_own_call(calls); }
};

struct Finding {
  bool is_leak = false;        // Else a suspect.
  const Type* type = nullptr;  // Null if no type could be found for the bytes.
  std::string variable;
  bool is_pointee = false;  // The variable only points to it.
  std::string function;
  Storage storage = Storage::kStack;
  std::string copied_into;
  LeakOrigin origin;
  std::vector<UnsetPart> parts;
  // One object as it reached the sink, and which of its bits were never written.
  std::vector<uint8_t> bytes;
  Mask unset;

  std::string sink;
  std::vector<CallSite> backtrace;
  bool is_in_mapping = false;
  std::string process;  // The path of the first executable that had it.
  bool is_in_first_process = true;
  uint64_t count = 0;
  bool is_suppressed = false;

  CallSite site() const { return first_own_call(backtrace); }
  std::string type_name() const { return type != nullptr ? type->name : "(untyped bytes)"; }
};

struct LeakReport {
  std::vector<Finding> findings;
  bool was_watched = false;
  bool lacks_frames = false;  // Of some module of the program's own.
  bool has_own_code = false;  // Some module was not the system's.
  bool missed_a_program = false;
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
// "Reply reply reaches write".
std::string headline_of(const Finding& finding, const Page& page);
std::string_view name_of(Storage storage);
std::string_view name_of(UnsetKind kind);

// A finding at a stop has happened just now, and so has no count.
enum class Occasion : uint8_t { kSummary, kStop };
void print(const Finding& finding, Occasion occasion, Page& page);
void print(const LeakReport& report, Page& page);
Json json_of(const LeakReport& report);
std::string sarif_of(const LeakReport& report);

}  // namespace padlens
