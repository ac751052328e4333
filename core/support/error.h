#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace padlens {

// A failure the user can act on: what was asked, what is wrong and what to try.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An expression would run code or write memory, and --call was not given.
class NeedsCall : public Error {
 public:
  using Error::Error;
};

// An expression is more than a variable path, or a file is of a kind that only a debugger reads.
class NeedsDebugger : public Error {
 public:
  using Error::Error;
};

// No variable or type has the name that was typed.
class UnknownName : public Error {
 public:
  using Error::Error;
};

// Not an Error, so that code which recovers from bad input never swallows a Ctrl-C.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

template <typename Failure = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace padlens
