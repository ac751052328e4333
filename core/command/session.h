// The way in for every interface: words go in, and text and a status come out.
#pragma once

#include <memory>

#include "output/console.h"
#include "target/program.h"

namespace padlens {

struct Request;
class LeakWatch;

enum class Status : uint8_t { kDone = 0, kFound = 1, kError = 2 };

// What lasts from one command to the next.
class Session {
 public:
  explicit Session(bool many_lookups) : many_lookups_(many_lookups) {}

  // Each fails with Error or Interrupted.
  Status run(const Request& request, Host& host, Console& console);
  // What follows `layout` in a debugger, as typed.
  Status run_line(std::string_view line, Host& host, Console& console);

  // Brought up to date with the host's modules. Types stay valid while this pointer is held.
  std::shared_ptr<Program> program(Host& host);
  // The other side of a diff of two builds. It is empty at first.
  Program& second_program() {
    return *(second_program_ = std::make_unique<Program>(Program::Settings()));
  }
  std::shared_ptr<LeakWatch>& leak_watch() { return leak_watch_; }

 private:
  [[noreturn]] void run_relayed(Host& host);

  bool many_lookups_;
  std::shared_ptr<Program> program_;
  std::unique_ptr<Program> second_program_;
  std::shared_ptr<LeakWatch> leak_watch_;
};

// The message for the exception being handled, safe for a terminal. No exception may reach a
// debugger.
std::string describe_current_exception();

// The hidden command that does the work of `layout` in LLDB.
constexpr const char* kLldbCommand = "_padlens";

// The shell hands a command to a debugger through the environment, so that no word is quoted or
// expanded on the way. The debugger inherits these descriptors.
namespace relay {
constexpr std::string_view kLine = "--relayed";
constexpr const char* kVariable = "PADLENS_RELAYED_WORDS";
constexpr int kOutput = 20;
constexpr int kErrors = 21;
constexpr int kStatus = 22;
constexpr char kSeparator = '\x1f';
}  // namespace relay

}  // namespace padlens
