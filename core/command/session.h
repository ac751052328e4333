// The way in for every interface: a request goes in, and text and a status come out.
#pragma once

#include "verbs/context.h"

namespace padlens {

// What lasts from one command to the next.
class Session {
 public:
  // With many, all names are indexed at the first look-up.
  enum class Commands : uint8_t { kOne, kMany };
  explicit Session(Commands commands) : commands_(commands) {}

  // Each fails with Error or Interrupted.
  Status run(const Request& request, Host& host, Console& console);
  // What follows `layout` in a debugger, as typed.
  Status run_line(std::string_view line, Host& host, Console& console);

  // Brought up to date with the host's modules. Types stay valid while this pointer is held.
  std::shared_ptr<Program> program(Host& host);

 private:
  Commands commands_;
  std::shared_ptr<Program> program_;
  SessionState state_;
};

// The message for the exception being handled, safe for a terminal. No exception may reach a
// debugger.
std::string describe_current_exception();

}  // namespace padlens
